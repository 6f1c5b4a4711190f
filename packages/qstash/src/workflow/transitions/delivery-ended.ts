// What the end of a delivery means for its run.
import type { Response } from '@sendwell/core/delivery/exchange';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { callResult, explanation, storedResponse } from '../protocol/bodies.ts';
import {
  FETCH_ABOVE_BYTES,
  jsonBytes,
  MAX_CALL_RESPONSE_BYTES,
  type Run,
  type StepDetails,
  takesResults,
} from '../protocol/model.ts';
import { readableError } from '../protocol/shorten.ts';
import type { Changes } from '../store/changes.ts';
import { sendCallback } from './deliveries.ts';
import { failRun, resolveStep } from './progress.ts';

export interface EndedDelivery {
  project_id: string;
  id: string;
  details: StepDetails;
  settlement: Settlement;
  response: Response | undefined;
}

export const isFromSdk = (response: Response) => response.headers['upstash-workflow-sdk-version'] !== undefined;

const NOT_A_WORKFLOW =
  'The endpoint answered 2xx, but not as a workflow does. Check that the URL leads to a serve() handler';
const STALLED =
  'The endpoint answered 2xx without submitting a step or finishing the run. Check that its QSTASH_URL and QSTASH_TOKEN ' +
  'lead to this project, and that it awaits each step outside any try block';

async function stepEnded(
  changes: Changes,
  run: Run,
  step: number,
  { settlement, response }: EndedDelivery,
): Promise<void> {
  // Its sleep is over even if it was sent early, so a resume must not wait for the rest.
  if (settlement.attempts_made > 0) run.data.tasks[step]!.notBefore = undefined;
  if (settlement.status === 'succeeded') {
    const reason = isFromSdk(response!) ? STALLED : NOT_A_WORKFLOW;
    return failRun(changes, run, { reason, step }, explanation(reason, storedResponse(response)));
  }
  const stepName = response?.headers['upstash-error-step-name']?.toString().slice(0, 256);
  const cause = { reason: settlement.end_message ?? 'Its delivery was cancelled', step, stepName };
  return failRun(changes, run, cause, response && readableError(storedResponse(response)));
}

/** A call that failed does not fail the run. Its response, or the lack of one, is the step's result. */
async function callEnded(
  changes: Changes,
  run: Run,
  step: number,
  { settlement, response }: EndedDelivery,
): Promise<void> {
  if (response && Math.max(response.body.length, response.decompressed?.length ?? 0) > MAX_CALL_RESPONSE_BYTES) {
    return failRun(changes, run, { reason: "A call's response holds at most 2 MiB", step });
  }
  const task = run.data.tasks[step]!;
  // The SDK takes a failure as final only if these two are equal, also when the call ended before its last retry.
  const retried = Math.max(0, settlement.attempts_made - 1);
  const stored = storedResponse(response?.cut ? undefined : response);
  const report = jsonBytes({ ...stored, retried, maxRetries: retried });
  if (report.length > FETCH_ABOVE_BYTES && run.data.settings.canFetch) {
    // The app may not take this much, and version 1.3 cannot fetch a callback. All that it would do is submit this result.
    await resolveStep(changes, run, step, { out: callResult(stored) });
    return;
  }
  task.type = 'callback';
  task.response = changes.addEntry(run, 'response', step, report);
  // If a later run has taken the name, the callback's result would count for that one. It waits for a resume.
  const hasName = run.state === 'running' || (await changes.byName(run.project_id, run.name)) === run;
  task.delivery = hasName ? sendCallback(changes, run, step, report.length) : undefined;
}

function failureFunctionEnded(changes: Changes, run: Run, { id, settlement, response }: EndedDelivery): void {
  const { failure } = run.data;
  const callback = failure?.callback;
  if (callback?.delivery !== id || callback.state !== 'CALLBACK_INPROGRESS') return;
  if (response?.headers['upstash-workflow-failure-callback-notfound']) {
    failure!.callback = undefined;
    return;
  }
  callback.state = settlement.status === 'succeeded' ? 'CALLBACK_SUCCESS' : 'CALLBACK_FAIL';
  callback.response = changes.addEntry(run, 'failure', 0, jsonBytes(storedResponse(response)));
}

export async function deliveryEnded(changes: Changes, ended: EndedDelivery): Promise<void> {
  const { role, step = 0 } = ended.details;
  const run = await changes.byId(ended.project_id, ended.details.run);
  if (!run) return;
  if (role === 'failure') return failureFunctionEnded(changes, run, ended);
  if (run.data.tasks[step]?.delivery !== ended.id) return;
  if (role === 'call' && ended.settlement.status !== 'cancelled' && takesResults(run))
    return callEnded(changes, run, step, ended);
  if (run.state !== 'running') return;
  if (role === 'timeout') await resolveStep(changes, run, step, { waitTimeout: true });
  else await stepEnded(changes, run, step, ended);
}
