import { onlyEvery, startTasks } from '@sendwell/runtime/tasks';

const HOUR = 3_600_000;

/** Runs the tasks until `end` is called, and gives the names of the steps that failed. */
async function runUntilEnd(tasksFor) {
  const failed = [];
  let stop;
  await new Promise((end) => (stop = startTasks(tasksFor(end), (step) => failed.push(step))));
  await stop();
  return failed;
}

test('steps take turns, and one that fails or is done waits for the next tick', async () => {
  const turns = [];
  const busy = (name, pieces) => async () => turns.push(name) > 0 && --pieces > 0;
  const failed = await runUntilEnd((end) => {
    const long = busy('long', 4);
    const steps = {
      broken: () => Promise.reject(new Error('down')),
      long: async () => (await long()) || end(),
      short: busy('short', 2),
    };
    return [{ everyMs: HOUR, steps }];
  });
  expect([failed, turns]).toEqual([['broken'], ['long', 'short', 'long', 'short', 'long', 'long']]);
});

test('a step that is never done does not keep the others from their next ticks', async () => {
  let runs = 0;
  const endless = () => new Promise((resolve) => setImmediate(resolve, true));
  await runUntilEnd((end) => [{ everyMs: 5, steps: { endless, other: async () => ++runs === 3 && end() } }]);
  expect(runs).toBeGreaterThanOrEqual(3);
});

test('a step that is needed seldom runs until it is done, and then rests', async () => {
  let runs = 0;
  const step = onlyEvery(HOUR, async () => ++runs < 2);
  expect([await step(), await step(), await step(), runs]).toEqual([true, false, false, 2]);
});
