import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Sharing } from '@sendwell/deliverer/gate/sharing';
import { latch } from '../../../test/support/receiver.ts';

/** After work of these projects, and a turn in which the process waited this long for a core. */
async function afterTurn(projects, waitedMs) {
  const [rested, readings] = [latch(), [0, waitedMs]];
  const sharing = new Sharing(rested.open, () => readings.shift());
  for (const project of projects) sharing.noteWorkOf(project);
  sharing.timeTurn();
  await endOfTurn();
  return { sharing, rested };
}

test('backlogs rest for a while when projects share a deliverer that waits for a core', async () => {
  const { sharing, rested } = await afterTurn(['a', 'b'], 3);
  expect(sharing.isResting).toBe(true);
  await rested;
  expect(sharing.isResting).toBe(false);
});

test.each([
  ['a project that is alone', ['a', 'a'], 50],
  ['a deliverer that has a core to itself', ['a', 'b'], 0.2],
])('%s never rests', async (_name, projects, waitedMs) => {
  expect((await afterTurn(projects, waitedMs)).sharing.isResting).toBe(false);
});
