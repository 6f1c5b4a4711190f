// What an SDK submits: the trigger of a run, or the next step of one.
import { findHeader } from '@sendwell/core/delivery/headers';
import { ApiError, invalid, tooLarge } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { guardedUrl } from '@sendwell/core/guard';
import { destinationInPath } from '@sendwell/core/requests/quick-send';
import { validate } from '@sendwell/core/validate';
import { z } from 'zod';
import { headerValue } from '../../protocol/batch.ts';
import { bodyFor, type Publish } from '../../protocol/message.ts';
import { type CallbackOptions, OPTION, readCall } from '../../protocol/options.ts';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import { type Redaction, redaction } from '../../protocol/redaction.ts';
import { MAX_STEP_BYTES, type RunHeaders, type Settings, type StepHead } from './model.ts';
import { type ReadContext, readDueTime, readSettings, runName } from './options.ts';

export interface Trigger {
  name: string;
  settings: Settings;
  headers: RunHeaders;
  body: Buffer;
  dueAt?: number;
  labels?: string[];
  redact?: Redaction;
  callerIp?: string;
}

/** A step as its journal will hold it. A plan's head has the id of the step that it plans. */
export interface JournalStep {
  head: StepHead;
  body: Buffer;
  dueAt?: number;
}

export type Step = { head: StepHead; settings: Settings } & (
  | ({ type: 'result'; webhookId?: string } & JournalStep)
  | { type: 'plans'; plans: JournalStep[] }
  | { type: 'call'; call: CallbackOptions; body: Buffer; contentType?: string; callbackHeaders: Record<string, string> }
  | { type: 'wait'; eventId: string; timeoutMs: number }
  | { type: 'invoke'; child: Trigger }
);

/** A step that can never be accepted carries the reason, which fails its run. */
export type Submission = { name: string } & (
  { step: Step; problem?: undefined } | { problem: string; head?: StepHead }
);

const RUN_ID = 'upstash-workflow-runid';
const count = field.integer(0, 1_000_000);

export const eventId = field.key;

const headFields = { stepName: field.text(2048), stepType: field.text(64), concurrent: count };
const stepHead = z.object({ stepId: count, ...headFields });
const journalStep = stepHead.extend({ targetStep: count.nullish(), out: z.unknown().optional() });
const createdWebhook = z.object({ eventId });
const waitHead = z.object({ step: stepHead });
const waitBody = z.object({ url: z.string(), timeout: field.duration });
const invokeBody = z.object({
  body: z.string().nullish(),
  // The SDK gives the run's id here twice, in different letter case.
  headers: z
    .record(z.string(), headerValue)
    .transform((all) => Object.fromEntries(Object.entries(all).map(([name, value]) => [name.toLowerCase(), value]))),
  workflowRunId: runName,
  workflowUrl: z.string(),
  step: stepHead,
});

export const isWorkflow = ({ headers }: Publish) => headers.peek(RUN_ID) !== undefined;
const isSet = (headers: OptionHeaders, name: string) => headers.peek(name)?.toLowerCase() === 'true';
const isInvoke = ({ headers }: Publish) => isSet(headers, 'upstash-workflow-invoke');
export const isTrigger = (publish: Publish) => isSet(publish.headers, 'upstash-workflow-init') && !isInvoke(publish);

const nameIn = (headers: OptionHeaders) => validate(runName, headers.peek(RUN_ID), RUN_ID);
const urlOf = ({ destination }: Publish) => destinationInPath(destination.trim());

function parse<Schema extends z.ZodType>(schema: Schema, json: Buffer | string): z.output<Schema> {
  try {
    return validate(schema, JSON.parse(json.toString()));
  } catch (error) {
    throw error instanceof SyntaxError ? invalid({ body: ['A step must be JSON'] }) : error;
  }
}

function withinLimit(body: Buffer): Buffer {
  if (body.length > MAX_STEP_BYTES) throw tooLarge("A run's payload, and each step's result, holds at most 10 MiB");
  return body;
}

/** `name` is for a trigger that need not bring its own. */
export function readTrigger(publish: Publish, context: ReadContext, name?: string): Trigger {
  const { headers, body, callerIp } = publish;
  const start = {
    name: name !== undefined && !isWorkflow(publish) ? name : nameIn(headers),
    dueAt: readDueTime(headers, context.latest),
    labels: headers.take('upstash-label', OPTION.labels),
    redact: headers.take('upstash-redact-fields', redaction),
  };
  const { settings, forwarded } = readSettings(headers, 'upstash-', urlOf(publish), context);
  headers.refuseRest();
  return { ...start, settings, headers: forwarded, body: withinLimit(body), callerIp };
}

/** The trigger's labels and redaction hold for the whole run, so a step's are dropped. */
function readStepSettings(headers: OptionHeaders, prefix: string, url: string, context: ReadContext): Settings {
  const { settings } = readSettings(headers, prefix, url, context);
  for (const name of ['upstash-label', 'upstash-redact-fields']) headers.take(name, z.string());
  headers.refuseRest();
  return settings;
}

function readJournalHead({ body }: Publish) {
  const { targetStep, out, ...head } = parse(journalStep, body);
  return { head: { ...head, stepId: head.stepId || (targetStep ?? 0) }, isPlan: head.stepId === 0, out };
}

function readPlanOrResult(publish: Publish, { head, isPlan, out }: JournalHead, context: ReadContext) {
  const body = withinLimit(publish.body);
  const dueAt = readDueTime(publish.headers, context.latest);
  const settings = readStepSettings(publish.headers, 'upstash-', urlOf(publish), context);
  const webhookId =
    head.stepType === 'CreateWebhook' && !isPlan ? parse(createdWebhook, String(out)).eventId : undefined;
  return { isPlan, settings, webhookId, dueAt, body, head };
}

type JournalHead = ReturnType<typeof readJournalHead>;

function readJournalStep(publishes: Publish[], ofFirst: JournalHead, context: ReadContext): Step {
  const all = publishes.map((each, index) =>
    readPlanOrResult(each, index === 0 ? ofFirst : readJournalHead(each), context),
  );
  const first = all[0]!;
  if (all.length === 1 && !first.isPlan) return { type: 'result', ...first };
  const isWholeGroup = all.every(
    ({ isPlan, head }, index) => isPlan && head.concurrent === all.length && head.stepId === first.head.stepId + index,
  );
  if (!isWholeGroup)
    throw invalid({ json: ['A batch of steps must hold all the plans of one parallel group, in order'] });
  return { type: 'plans', head: first.head, settings: first.settings, plans: all };
}

const CALLBACK_HEAD = ['StepId', 'StepName', 'StepType', 'Concurrent', 'ContentType'].map(
  (name) => `Upstash-Workflow-${name}`,
);
const headerCount = field.integerText(0, 1_000_000);
const calledHead = z.object({ ...headFields, stepId: headerCount, concurrent: headerCount });

const callbackValuesIn = (headers: OptionHeaders) =>
  CALLBACK_HEAD.map((name) => headers.peek(`upstash-callback-forward-${name.toLowerCase()}`) ?? '');

function readCallHead({ headers }: Publish): StepHead {
  const [stepId, stepName, stepType, concurrent] = callbackValuesIn(headers);
  return validate(calledHead, { stepId, stepName, stepType, concurrent });
}

function readCallStep(publish: Publish, head: StepHead, context: ReadContext): Step {
  const { headers } = publish;
  const values = callbackValuesIn(headers);
  const url = urlOf(publish);
  guardedUrl(context.guard, url, 'url');
  const call = { ...readCall(headers, 'upstash-'), url };
  const contentType = findHeader(call.headers, 'content-type')?.[1] ?? headers.peek('content-type');
  for (const prefix of ['upstash-failure-callback-', 'upstash-feature-set']) headers.takePrefixed(prefix);
  const endpoint = headers.take('upstash-callback', z.string()) ?? '';
  return {
    type: 'call',
    head,
    settings: readStepSettings(headers, 'upstash-callback-', endpoint, context),
    call,
    body: bodyFor(call.method, publish.body),
    contentType: contentType && headers.bytesOf(contentType),
    // The SDK reads a header as Latin-1, and must get back the very name that it gave.
    callbackHeaders: Object.fromEntries(
      CALLBACK_HEAD.map((name, index) => [
        name,
        /[^\0-\xff]/.test(values[index]!) ? headers.bytesOf(values[index]!) : values[index]!,
      ]),
    ),
  };
}

/** The head is read first, so that a problem with the rest is laid on that step alone. */
function submissionOf<Start extends { head: StepHead }>(
  name: string,
  readStart: () => Start,
  read: (start: Start) => Step,
): Submission {
  let start: Start | undefined;
  try {
    start = readStart();
    return { name, step: read(start) };
  } catch (error) {
    if (error instanceof ApiError) return { name, problem: error.message, head: start?.head };
    throw error;
  }
}

/** An invoke is the child's trigger, in an envelope that describes the parent's step. */
function readInvoke(publish: Publish, context: ReadContext): Submission {
  const envelope = parse(invokeBody, publish.body);
  return submissionOf(
    envelope.workflowRunId,
    () => ({ head: envelope.step }),
    ({ head }) => ({
      type: 'invoke',
      head,
      settings: readSettings(new OptionHeaders(envelope.headers), 'upstash-', envelope.workflowUrl, context).settings,
      child: readTrigger({ ...publish, body: Buffer.from(envelope.body ?? '') }, context),
    }),
  );
}

/** Reads a publish or a batch that is not of triggers. It makes one step of one run. */
export function readSubmission(publishes: Publish[], context: ReadContext): Submission {
  const first = publishes[0]!;
  const name = nameIn(first.headers);
  if (publishes.some((each) => isTrigger(each) || each.headers.peek(RUN_ID) !== name)) {
    throw invalid({ json: ["A batch holds either messages, or triggers, or one run's steps"] });
  }
  if (publishes.length === 1 && isInvoke(first)) return readInvoke(first, context);
  const isCall = publishes.length === 1 && first.headers.peek('upstash-workflow-calltype') === 'toCallback';
  if (isCall)
    return submissionOf(
      name,
      () => ({ head: readCallHead(first) }),
      ({ head }) => readCallStep(first, head, context),
    );
  return submissionOf(
    name,
    () => readJournalHead(first),
    (start) => readJournalStep(publishes, start, context),
  );
}

export function readWait(event: string, headers: OptionHeaders, body: Buffer, context: ReadContext): Submission {
  return submissionOf(
    nameIn(headers),
    () => ({ head: parse(waitHead, body).step }),
    ({ head }) => {
      const { url, timeout } = parse(waitBody, body);
      const settings = readStepSettings(headers, 'upstash-', url, context);
      return { type: 'wait', head, settings, eventId: validate(eventId, event, 'eventId'), timeoutMs: timeout };
    },
  );
}
