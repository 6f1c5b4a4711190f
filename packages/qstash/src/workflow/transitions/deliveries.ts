// The deliveries of a run. Only a call has a payload of its own.
import { KB } from '@sendwell/core/bytes';
import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { callSpec } from '../../protocol/deliveries.ts';
import {
  FETCH_ABOVE_BYTES,
  MAX_SENT_JOURNAL_BYTES,
  MAX_STEP_BYTES,
  type Run,
  type StepDetails,
  type Target,
} from '../protocol/model.ts';
import type { Step } from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';

/** A deliverer does not count a body this small. */
const SMALL_BODY_BYTES = 16 * KB;

const STEP_QUEUE = 'qstash/workflows';
/** A timeout sends nothing, so it stays out of the run's flow control. */
const TIMEOUT_QUEUE = 'qstash/timeouts';

/**
 * What an SDK submits is a `step`, and counts against the plan. What the server adds is a `step_callback` and does not,
 * so that a result can always be written.
 */
export type StepKind = 'step' | 'step_callback';

function specOf(
  changes: Changes,
  run: Run,
  kind: StepKind,
  target: Target,
  details: Omit<StepDetails, 'run'>,
  bodyBytes = 0,
): DeliverySpec {
  const spec = callSpec(target.url, { method: 'POST', headers: {}, ...target }, STEP_QUEUE, changes.latest);
  const late_bytes = bodyBytes > SMALL_BODY_BYTES ? bodyBytes : undefined;
  return { ...spec, kind, late_bytes, details: { ...spec.details, ...details, run: run.id } };
}

export function sendJournal(
  changes: Changes,
  run: Run,
  { kind, position, step, dueAt }: { kind: StepKind; position: number; step?: number; dueAt?: number },
): string {
  const { settings, journalBytes, predecessor } = run.data;
  const isSent = journalBytes <= (settings.canFetch ? FETCH_ABOVE_BYTES : MAX_SENT_JOURNAL_BYTES);
  const details = { role: 'journal', step, upTo: isSent ? position : undefined, after: predecessor?.claims } as const;
  const spec = specOf(changes, run, kind, settings, details, isSent ? journalBytes : 0);
  return changes.send(run, { ...spec, scheduled_at: dueAt && Math.max(dueAt, changes.now) });
}

export function sendCall(
  changes: Changes,
  run: Run,
  { call, head, body, contentType }: Step & { type: 'call' },
): string {
  const spec = specOf(changes, run, 'step', call, { role: 'call', step: head.stepId });
  return changes.send(run, { ...spec, body, content_type: body.length > 0 ? contentType : undefined });
}

export function sendCallback(changes: Changes, run: Run, step: number, bytes: number): string {
  const { response, callbackHeaders } = run.data.tasks[step]!;
  const spec = specOf(changes, run, 'step_callback', run.data.settings, { role: 'callback', step, response }, bytes);
  return changes.send(run, { ...spec, headers: callbackHeaders });
}

export function sendTimeout(changes: Changes, run: Run, step: number, deadline: number): string {
  const spec = specOf(changes, run, 'step', run.data.settings, { role: 'timeout', step });
  return changes.send(run, { ...spec, queue: TIMEOUT_QUEUE, scheduled_at: deadline });
}

export function sendFailure(changes: Changes, run: Run): void {
  const { settings, failure, journalBytes } = run.data;
  if (!settings.failure || !failure) return;
  // It carries the payload, which is part of the journal.
  const bytes = Math.min(journalBytes, Math.ceil((MAX_STEP_BYTES * 4) / 3));
  const spec = specOf(
    changes,
    run,
    'step_callback',
    settings.failure,
    { role: 'failure', response: failure.response },
    bytes,
  );
  failure.callback = { state: 'CALLBACK_INPROGRESS', delivery: changes.send(run, spec) };
}
