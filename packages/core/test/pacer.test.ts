import { Pacer } from '@sendwell/core/pacer';

/** The rests that follow pieces which each wait this long for a core, after work of these projects. */
async function restsAfter(projects, waitedMs) {
  let offCore = 0;
  const rests = [];
  const pacer = new Pacer({ msOffCore: () => offCore, sleep: async (ms) => void rests.push(ms) });
  for (const project of projects) pacer.noteWorkOf(project);
  for (const waited of [...waitedMs, 0]) {
    await pacer.turn('a');
    offCore += waited;
  }
  return rests;
}

test('while projects share a process, a piece rests in proportion to its wait for a core, up to a limit', async () => {
  expect(await restsAfter(['a', 'b'], [2, 0.5, 6, 1000])).toEqual([4, 20, 100]);
});

test('a project that is alone never rests', async () => {
  expect(await restsAfter(['a', 'a'], [50, 50])).toEqual([]);
});

test("a project's pieces take a turn each, and another's does not wait behind them", async () => {
  const [pacer, order] = [new Pacer(), []];
  await Promise.all(['a1', 'a2', 'a3', 'b1'].map((name) => pacer.turn(name[0]).then(() => order.push(name))));
  expect(order).toEqual(['a1', 'b1', 'a2', 'a3']);
});
