// Recording a result and ending a run. Each can cause the other: a child's end is a result of its parent.
import { explanation, journalBytesOf } from '../protocol/bodies.ts';
import {
  type Failure,
  jsonBytes,
  MAX_JOURNAL_BYTES,
  MAX_SENT_JOURNAL_BYTES,
  type Run,
  type RunState,
  type Settings,
  type StoredResponse,
  takesResults,
} from '../protocol/model.ts';
import type { Changes } from '../store/changes.ts';
import { sendFailure, sendJournal, type StepKind } from './deliveries.ts';

/** Why a journal may not reach this size, if it may not. */
export function sizeProblem({ canFetch }: Settings, journalBytes: number): string | undefined {
  if (journalBytes > MAX_JOURNAL_BYTES) return "A run's journal holds at most 48 MiB, counted in base64";
  if (canFetch || journalBytes <= MAX_SENT_JOURNAL_BYTES) return undefined;
  return "A run's journal holds at most 2 MiB, unless a JavaScript SDK can fetch it with a key that has the scope manage or payloads";
}

/** Adds a step's result to the journal, and delivers it if the run is running. Returns the id of that delivery. */
export function recordResult(
  changes: Changes,
  run: Run,
  step: number,
  body: Buffer,
  kind: StepKind,
  dueAt?: number,
): string | undefined {
  const { data } = run;
  const { response } = data.tasks[step]!;
  if (response !== undefined) changes.deleteEntry(run, response);
  delete data.tasks[step];
  data.lastStep = Math.max(data.lastStep, step);
  data.journalBytes += journalBytesOf(body);
  // Of a parallel group, only the delivery of the last result makes the function go on.
  const next = Object.keys(data.tasks).length === 0 ? data.lastStep + 1 : undefined;
  const position = data.length;
  const delivery =
    run.state === 'running' ? sendJournal(changes, run, { kind, position, step: next, dueAt }) : undefined;
  changes.addEntry(run, 'result', step, body, delivery);
  if (next) data.tasks[next] = { type: 'run', from: position, notBefore: dueAt, delivery };
  return delivery;
}

/** Writes a result that the server makes itself: of a wait, an invoke or a large call. */
export async function resolveStep(
  changes: Changes,
  run: Run,
  step: number,
  fields: { out?: string; waitTimeout?: boolean },
): Promise<string | undefined> {
  const body = jsonBytes({ ...run.data.tasks[step]!.head, ...fields });
  const problem = sizeProblem(run.data.settings, run.data.journalBytes + journalBytesOf(body));
  if (!problem) return recordResult(changes, run, step, body, 'step_callback');
  await failRun(changes, run, { reason: problem, step });
  return undefined;
}

async function end(changes: Changes, run: Run, state: RunState, output?: Buffer): Promise<void> {
  Object.assign(run, { state, finished_at: Math.max(changes.now, run.created_at), in_dlq: state === 'failed' });
  for (const { type, delivery } of Object.values(run.data.tasks)) {
    const isFinishingTheRun = state === 'succeeded' && type === 'run';
    const bringsResultForResume = state === 'failed' && type === 'callback';
    if (delivery && !isFinishingTheRun && !bringsResultForResume) changes.cancel(run, delivery);
  }
  const link = run.data.parent;
  const parent = link && (await changes.byId(run.project_id, link.id));
  if (!parent || !takesResults(parent) || parent.data.tasks[link.step]?.child !== run.id) return;
  const outcome = {
    body: output?.toString() || undefined,
    isFailed: state === 'failed',
    isCanceled: state === 'cancelled',
  };
  await resolveStep(changes, parent, link.step, { out: JSON.stringify(outcome) });
}

export async function finishRun(changes: Changes, run: Run, output: Buffer): Promise<void> {
  if (run.state !== 'running') return;
  if (output.length > 0) changes.addEntry(run, 'output', 0, output);
  await end(changes, run, 'succeeded', output);
  run.data.tasks = {};
}

/** Returns whether the run was still running. Its children run on. */
export async function cancelRun(changes: Changes, run: Run): Promise<boolean> {
  if (run.state !== 'running') return false;
  await end(changes, run, 'cancelled');
  return true;
}

/** `response` is the endpoint's, if that is what failed the run. */
export async function failRun(
  changes: Changes,
  run: Run,
  cause: Pick<Failure, 'reason' | 'step' | 'stepName'>,
  response: StoredResponse = explanation(cause.reason),
): Promise<void> {
  if (run.state !== 'running') return;
  const position = changes.addEntry(run, 'failure', cause.step ?? 0, jsonBytes(response));
  run.data.failure = { ...cause, status: response.status, response: position };
  sendFailure(changes, run);
  await end(changes, run, 'failed');
}
