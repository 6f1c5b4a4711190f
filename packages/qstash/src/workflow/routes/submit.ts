// Triggers and steps. Most of them come through the routes for publishing messages.
import { ApiError, type PlanLimit, tooLarge } from '@sendwell/core/errors';
import { mayRedirect } from '@sendwell/core/projects/redirects';
import { MAX_BATCH_BYTES } from '@sendwell/core/requests/input';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import { mapBatch, readBatch } from '../../protocol/batch.ts';
import { queueSetupsOfFlows } from '../../protocol/flow.ts';
import type { Publish } from '../../protocol/message.ts';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import { type Call, publishOf, type Route } from '../../routes/route.ts';
import { setUpQueues } from '../../store/queue-setup.ts';
import { journalBytesOf } from '../protocol/bodies.ts';
import type { Settings } from '../protocol/model.ts';
import type { ReadContext } from '../protocol/options.ts';
import {
  isTrigger,
  readSubmission,
  readTrigger,
  readWait,
  type Step,
  type Submission,
  type Trigger,
} from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';
import { sizeProblem } from '../transitions/progress.ts';
import { newRunName, startRun } from '../transitions/start.ts';
import { type Refusal, type SubmitResult, submitStep } from '../transitions/submit.ts';
import type { RunWriter } from './writer.ts';

// The SDK takes a 400 to mean that its run is over, and a 412 as a failure that no retry will fix.
const STATUS = { ignored: 400, refused: 412 };

type Starter = Pick<Call, 'project' | 'scopes' | 'bytes' | 'idempotency' | 'provenance'>;

const flowsOf = ({ flow, failure }: Settings) => [flow, failure?.flow];

const flowsOfStep = (step: Step) => [
  ...flowsOf(step.settings),
  ...(step.type === 'invoke' ? flowsOf(step.child.settings) : []),
  step.type === 'call' ? step.call.flow : undefined,
];

/** An SDK says whether it can fetch a large payload. Of a caller without one, nothing can be told. */
function deliverable(trigger: Trigger): Trigger {
  const problem = sizeProblem(trigger.settings, journalBytesOf(trigger.body));
  if (problem) throw tooLarge(problem);
  return trigger;
}

export class Submitter {
  readonly #context: ApiContext;
  readonly #writer: RunWriter;

  constructor(context: ApiContext, writer: RunWriter) {
    this.#context = context;
    this.#writer = writer;
  }

  /** Answers a publish or a batch that belongs to a workflow. */
  async publish(call: Call, publishes: Publish[], isBatch: boolean): Promise<ApiResponse> {
    const answer = (results: object[]) => respond(201, isBatch ? results : results[0]);
    const context = this.#readContext(call);
    if (publishes.every(isTrigger)) {
      if (call.overLimit) throw call.overLimit;
      const read = (publish: Publish) => deliverable(readTrigger(publish, context));
      return answer(await this.#start(call, isBatch ? mapBatch(publishes, read) : publishes.map(read)));
    }
    const result = await this.#submit(call, readSubmission(publishes, context));
    if (result.type !== 'accepted') return respond(STATUS[result.type], { error: result.reason });
    const { messageIds, isRepeat } = result;
    return answer(
      publishes.map((_, index) => ({ messageId: messageIds[index] ?? messageIds[0], deduplicated: isRepeat })),
    );
  }

  async wait(call: Call): Promise<ApiResponse> {
    const headers = new OptionHeaders(call.req.headers, call.req.rawHeaders);
    const result = await this.#submit(call, readWait(call.param, headers, call.bytes, this.#readContext(call)));
    return result.type === 'accepted' ? respond(201, {}) : respond(STATUS[result.type], { error: result.reason });
  }

  /** Starts runs for a caller without an SDK, with the defaults that the SDK's client would give them. */
  trigger(call: Starter, publishes: Publish[]) {
    const triggers = mapBatch(publishes, (publish): Trigger => {
      const trigger = readTrigger(publish, this.#readContext(call), newRunName());
      const {
        url,
        retries,
        retryDelay,
        timeoutMs,
        flow,
        failure = { url, retries, retryDelay, timeoutMs, flow },
      } = trigger.settings;
      return { ...trigger, settings: { ...trigger.settings, failure, isFixed: true } };
    });
    return this.#start(call, triggers);
  }

  #readContext({ scopes }: Starter): ReadContext {
    return { ...specContext(this.#context), mayRead: mayRedirect(scopes, 'responses') };
  }

  async #start({ project, bytes, idempotency, provenance }: Starter, triggers: Trigger[]): Promise<object[]> {
    await setUpQueues(
      this.#context.store.db,
      project.id,
      queueSetupsOfFlows(triggers.flatMap(({ settings }) => flowsOf(settings))),
    );
    async function startAll(changes: Changes): Promise<ApiResponse> {
      const results = [];
      for (const trigger of triggers) {
        const { run, isNew } = await startRun(changes, project.id, trigger, { provenance: provenance() });
        const identity = { workflowRunId: run.name, workflowCreatedAt: run.created_at };
        results.push({ messageId: run.data.firstDelivery, ...identity, deduplicated: isNew ? undefined : true });
      }
      return respond(201, results);
    }
    const { json } = await this.#writer.write(project.id, {
      names: triggers.map((trigger) => trigger.name),
      bytes: bytes.length,
      onlyChanges: !idempotency,
      apply: (changes, sql) => this.#writer.once(sql, idempotency, () => startAll(changes)),
    });
    return JSON.parse(json) as object[];
  }

  async #submit(call: Call, submission: Submission, refusal?: Refusal): Promise<SubmitResult> {
    const { project, bytes } = call;
    const { mayRead } = this.#readContext(call);
    const step = submission.problem === undefined ? submission.step : undefined;
    if (call.overLimit && step?.type !== 'result') throw call.overLimit;
    if (step) await setUpQueues(this.#context.store.db, project.id, queueSetupsOfFlows(flowsOfStep(step)));
    try {
      return await this.#writer.write(project.id, {
        names: [submission.name, ...(step?.type === 'invoke' ? [step.child.name] : [])],
        bytes: bytes.length,
        onlyChanges: true,
        apply: (changes) => submitStep(changes, project.id, submission, mayRead, refusal),
      });
    } catch (error) {
      if (!step || !(error instanceof ApiError) || error.code !== 'plan_limit_exceeded') throw error;
      const { resource } = error.details as PlanLimit;
      const { message } = error;
      const isNew = resource !== refusal?.resource && refusal?.resource !== 'monthly_requests';
      if (step.type === 'result' && isNew) return this.#submit(call, submission, { resource, message });
      // Once the month's requests are used up, retries would be for nothing.
      if (resource !== 'monthly_requests') throw error;
      return this.#submit(call, { name: submission.name, problem: message, head: step.head });
    }
  }
}

export const submitRoutes = (submitter: Submitter): Route[] => [
  { method: 'POST', path: 'wait/*event', scope: 'send', readsOptions: true, handle: (call) => submitter.wait(call) },
  {
    method: 'POST',
    path: 'trigger',
    scope: 'send',
    takes: 'destination',
    maxBytes: () => MAX_BATCH_BYTES,
    handle: async (call) => respond(201, (await submitter.trigger(call, [publishOf(call)]))[0]),
  },
  {
    method: 'POST',
    path: 'batch/trigger',
    scope: 'send',
    maxBytes: () => MAX_BATCH_BYTES,
    handle: async (call) =>
      respond(201, await submitter.trigger(call, readBatch(readJson(call.bytes), call.req.socket.remoteAddress))),
  },
];
