// A run as the protocol's log and dead-letter queue show it.
import { allows, CONTENT_SCOPES, type Scope } from '@sendwell/core/projects/scopes';
import { labelFields } from '../../protocol/objects.ts';
import { headerMap, headersFor, REDACTED, redacted } from '../../protocol/redaction.ts';
import { STATE_NAMES } from './filters.ts';
import {
  type Entry,
  HEADERS_POSITION,
  jsonOf,
  type Run,
  type RunHeaders,
  START_POSITION,
  type StepHead,
  type StoredResponse,
  type Task,
} from './model.ts';
import { hideWebhooks } from './webhook-secrets.ts';

/** A failed attempt of one of the run's deliveries. */
export interface FailedAttempt {
  delivery_id: string;
  error: string | null;
  response_status: number | null;
  excerpt: string | null;
  finished_at: Date;
}

export interface RunRecord {
  run: Run;
  entries: Entry[];
  attempts: FailedAttempt[];
}

/** Shows bodies and header values as far as the key's scopes and the trigger's `Upstash-Redact-Fields` allow. */
function redactorFor({ data: { redact } }: Run, scopes: readonly Scope[]) {
  function text(value: string | Buffer | null | undefined): string | undefined {
    if (!value?.length) return undefined;
    if (!allows(scopes, CONTENT_SCOPES)) return REDACTED;
    return redact?.body ? redacted(value) : value.toString();
  }
  return {
    text,
    sentHeaders: (headers: Record<string, string>) => headersFor(scopes, headerMap(headers, redact?.headers)),
    response: ({ status, header, body }: StoredResponse) => ({
      status,
      headers: headersFor(scopes, header),
      body: text(Buffer.from(body, 'base64')) ?? '',
    }),
  };
}

function readerOf({ run, entries, attempts }: RunRecord, scopes: readonly Scope[]) {
  const redactor = redactorFor(run, scopes);
  const byPosition = new Map(entries.map((entry) => [entry.position, entry]));
  const storedAt = (position: number) => jsonOf<StoredResponse>(byPosition.get(position)!);
  const responseAt = (position: number | undefined) =>
    position === undefined ? undefined : redactor.response(storedAt(position));
  return {
    ...redactor,
    responseAt,
    answerAt: (position: number) => redactor.response(storedAt(position).answer ?? storedAt(position)),
    start: byPosition.get(START_POSITION)!,
    headers: redactor.sentHeaders(jsonOf<RunHeaders>(byPosition.get(HEADERS_POSITION)!).user),
    errorsOf: (delivery: string | undefined) =>
      attempts
        .filter((attempt) => attempt.delivery_id === delivery)
        .map(({ error, response_status, excerpt, finished_at }) => ({
          error: error ?? '',
          status: response_status ?? 0,
          body: redactor.text(excerpt) ?? '',
          headers: {} as Record<string, string[]>,
          time: finished_at.getTime(),
        })),
  };
}

type Reader = ReturnType<typeof readerOf>;

/** The state and the errors of a step that has no result. */
function unfinished(run: Run, reader: Reader, step: number, task: Task) {
  const { failure } = run.data;
  const errors = reader.errorsOf(task.delivery);
  if (failure && (failure.step ?? step) === step) {
    // The response that failed the run is kept whole, so it takes the place of its attempt's excerpt.
    const last = { error: failure.reason, ...reader.answerAt(failure.response), time: run.finished_at! };
    const earlier = errors.at(-1)?.status === failure.status ? errors.slice(0, -1) : errors;
    return { state: 'STEP_FAILED', errors: [...earlier, last] };
  }
  if (run.state !== 'running') return { state: 'STEP_CANCELED', errors };
  return { state: errors.length > 0 ? 'STEP_RETRY' : 'STEP_PROGRESS', errors };
}

/** All that a step's entries say of it. */
type Merged = StepHead & { messageId: string | null; createdAt: number; out?: unknown; [field: string]: unknown };

function mergeSteps(entries: Entry[]): Merged[] {
  const steps = new Map<number, Merged>();
  for (const entry of entries.filter(({ role }) => role === 'plan' || role === 'facts' || role === 'result')) {
    const { step: stepId, message_id: messageId, created_at } = entry;
    const known = steps.get(stepId);
    steps.set(stepId, {
      ...known,
      ...jsonOf<StepHead>(entry),
      stepId,
      messageId,
      createdAt: known?.createdAt ?? created_at,
    });
  }
  return [...steps.values()].sort((a, b) => a.stepId - b.stepId);
}

const SHOWN_FIELD =
  /^(step(Id|Name|Type)|concurrent|messageId|createdAt|sleep(For|Until)|wait\w+|call(Url|Method)|invokedWorkflow\w+)$/;

function outputOf(reader: Reader, { stepType, out }: Merged) {
  if (typeof out !== 'string') return {};
  if (stepType === 'Wait' || stepType === 'WaitForWebhook') return { out: reader.text(Buffer.from(out, 'base64')) };
  const response = stepType === 'Call' ? calledResponse(out) : undefined;
  if (!response) return { out: reader.text(out) };
  const { status, headers, body } = reader.response(response);
  return { out: body, callResponseStatus: status, callResponseHeaders: headers, callResponseBody: body };
}

/** The SDK writes each byte of a call's response as one character. */
function calledResponse(out: string): StoredResponse | undefined {
  try {
    const { status, header, body } = JSON.parse(out) as StoredResponse;
    return { status: Number(status), header: { ...header }, body: Buffer.from(body, 'latin1').toString('base64') };
  } catch {
    return undefined;
  }
}

function stepGroups({ run, entries }: RunRecord, reader: Reader) {
  const { settings, tasks, lastStep } = run.data;
  const retrying = { retries: settings.retries, retryDelay: settings.retryDelay };
  const common = { callType: 'step', headers: reader.headers, state: 'STEP_SUCCESS', ...retrying };
  const { message_id: messageId, created_at: createdAt, body } = reader.start;
  const initial = {
    ...common,
    stepName: 'init',
    stepType: 'Initial',
    concurrent: 1,
    messageId,
    createdAt,
    out: reader.text(body),
  };
  const groups: { type: string; steps: object[] }[] = [{ type: 'sequential', steps: [initial] }];

  let leftInGroup = 0;
  for (const step of mergeSteps(entries)) {
    if (leftInGroup-- <= 0) {
      groups.push({ type: step.concurrent > 1 ? 'parallel' : 'sequential', steps: [] });
      leftInGroup = step.concurrent - 1;
    }
    const task = tasks[step.stepId];
    groups.at(-1)!.steps.push({
      ...Object.fromEntries(Object.entries(step).filter(([name]) => SHOWN_FIELD.test(name))),
      ...common,
      ...outputOf(reader, step),
      ...(task && { ...unfinished(run, reader, step.stepId, task), nextDeliveryTime: task.notBefore }),
    });
  }

  const next = tasks[lastStep + 1];
  if (!next) return groups;
  const { delivery, notBefore } = next;
  const step = { messageId: delivery, stepName: run.data.failure?.stepName, nextDeliveryTime: notBefore, ...retrying };
  return [...groups, { type: 'next', steps: [{ ...step, ...unfinished(run, reader, lastStep + 1, next) }] }];
}

function callbackFields({ data }: Run, reader: Reader) {
  const callback = data.failure?.callback;
  const response = reader.responseAt(callback?.response);
  return (
    callback && {
      state: callback.state,
      responseStatus: response?.status,
      responseHeaders: response?.headers,
      responseBody: response?.body,
    }
  );
}

function failureFunctionOf(run: Run, reader: Reader) {
  const { failure, settings } = run.data;
  if (!failure?.callback) return undefined;
  const cause = reader.responseAt(failure.response)!;
  return {
    ...callbackFields(run, reader),
    messageId: failure.callback.delivery,
    url: settings.failure?.url,
    dlqId: run.id,
    failStatus: cause.status,
    failHeaders: cause.headers,
    failResponse: cause.body,
    errors: reader.errorsOf(failure.callback.delivery),
  };
}

export function viewRunLog(record: RunRecord, scopes: readonly Scope[]) {
  const { run, entries } = record;
  const reader = readerOf(record, scopes);
  const { parent } = run.data;
  const view = {
    workflowRunId: run.name,
    workflowUrl: run.url,
    workflowState: STATE_NAMES[run.state],
    workflowRunCreatedAt: run.created_at,
    workflowRunCompletedAt: run.finished_at ?? undefined,
    workflowRunResponse: reader.text(entries.find((entry) => entry.role === 'output')?.body),
    invoker: parent && { workflowRunId: parent.name, workflowUrl: parent.url, workflowRunCreatedAt: parent.createdAt },
    dlqId: run.in_dlq ? run.id : undefined,
    failureFunction: failureFunctionOf(run, reader),
    steps: stepGroups(record, reader),
    ...labelFields(run.labels),
  };
  return hideWebhooks(view, run, scopes);
}

/** It needs only the run's headers, its payload and its failures. */
export function viewDeadRun(record: RunRecord, scopes: readonly Scope[]) {
  const { run } = record;
  const { settings, failure, callerIp, tasks, firstDelivery } = run.data;
  const reader = readerOf(record, scopes);
  const response = reader.responseAt(failure!.response)!;
  const view = {
    dlqId: run.id,
    messageId: tasks[failure!.step ?? 0]?.delivery ?? firstDelivery,
    workflowRunId: run.name,
    workflowUrl: run.url,
    workflowCreatedAt: run.created_at,
    url: run.url,
    method: 'POST',
    header: reader.headers,
    body: reader.text(reader.start.body) ?? '',
    maxRetries: settings.retries,
    notBefore: run.created_at,
    createdAt: run.created_at,
    callerIP: callerIp,
    flowControlKey: settings.flow?.key,
    responseStatus: response.status,
    responseHeader: response.headers,
    responseBody: response.body,
    failureCallback: settings.failure?.url,
    failureCallbackInfo: callbackFields(run, reader),
    ...labelFields(run.labels),
  };
  return hideWebhooks(view, run, scopes);
}
