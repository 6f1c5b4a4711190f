import { Changes } from '../src/workflow/store/changes.ts';
import { startRun } from '../src/workflow/transitions/start.ts';
import { submitStep } from '../src/workflow/transitions/submit.ts';

const [NOW, LATEST, DELAY] = [1_800_000_000_000, 1_800_000_000_050, 60_000];
const settings = { url: 'https://example.com/workflow', retries: 0, timeoutMs: 1000 };
const call = { ...settings, method: 'POST', headers: {} };
const body = Buffer.from('{}');

test.each([
  [
    "a wait's timeout counts from the clock's upper bound",
    { type: 'wait', eventId: 'go', timeoutMs: DELAY },
    LATEST + DELAY,
  ],
  ["a call's delay counts from it too", { type: 'call', call: { ...call, delayMs: DELAY } }, LATEST + DELAY],
  ['a call without a delay does not wait', { type: 'call', call }, undefined],
  ['nor does the step after a result', { type: 'result' }, undefined],
])('%s', async (_name, fields, dueAt) => {
  const store = {
    clock: { now: () => NOW, latest: () => LATEST },
    factory: { build: (_projectId, spec) => ({ ...spec, id: 'stp_1' }) },
  };
  const changes = new Changes({ query: async () => [] }, store);
  await startRun(changes, 'prj_1', { name: 'run', settings, body, forwarded: {}, headers: {} });
  const step = { head: { stepId: 1 }, settings, body, ...fields };
  await submitStep(changes, 'prj_1', { name: 'run', step }, true);
  expect(changes.deliveries.map((each) => each.scheduled_at)).toEqual([undefined, dueAt]);
});
