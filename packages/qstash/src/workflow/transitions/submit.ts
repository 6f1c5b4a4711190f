// A step that an endpoint submits.
import type { PlanLimit } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import { journalBytesOf } from '../protocol/bodies.ts';
import {
  jsonBytes,
  MAX_STEPS,
  MAX_WEBHOOKS,
  parentLink,
  type Run,
  type Settings,
  type StepFacts,
  type StepHead,
  type Task,
  takesResults,
} from '../protocol/model.ts';
import type { Step, Submission } from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';
import { sendCall, sendJournal, sendTimeout } from './deliveries.ts';
import { takeEvent, wake } from './events.ts';
import { failRun, recordResult, sizeProblem } from './progress.ts';
import { startRun } from './start.ts';

export type SubmitResult =
  | { type: 'accepted'; messageIds: (string | undefined)[]; isRepeat?: true }
  // The run has ended or does not expect this step, and is left as it is.
  | { type: 'ignored'; reason: string }
  // The run has been failed.
  | { type: 'refused'; reason: string };

type StepOf<Type> = Step & { type: Type };

const journalStepsOf = (step: Step) => (step.type === 'plans' ? step.plans : step.type === 'result' ? [step] : []);
const originsOf = ({ url, failure }: Settings) => [url, failure?.url ?? url].map((each) => new URL(each).origin);

/** A failure function that the trigger did not name still counts when an older SDK names it on a step. */
function settingsAfter({ settings }: Run['data'], step: Step): Settings {
  const { url, canFetch, isFixed, failure = settings.failure } = step.settings;
  return settings.isFixed || isFixed ? { ...settings, url, canFetch } : { ...step.settings, failure };
}

async function problemWith(changes: Changes, run: Run, step: Step, mayRead: boolean): Promise<string | undefined> {
  const { settings, journalBytes, webhooks = [] } = run.data;
  const added = journalStepsOf(step);
  if ((added.at(-1) ?? step).head.stepId > MAX_STEPS) return `A run has at most ${MAX_STEPS} steps`;
  // Otherwise a key that may not read a journal could have it delivered to a server of its own.
  if (!mayRead && !originsOf(settingsAfter(run.data, step)).every((origin) => originsOf(settings).includes(origin))) {
    return 'Only a key with the scope manage or payloads may move a run to another origin';
  }
  if (step.type === 'result' && step.webhookId && webhooks.length >= MAX_WEBHOOKS)
    return `A run has at most ${MAX_WEBHOOKS} webhooks`;
  if (step.type === 'invoke') {
    const { name, settings: own, body } = step.child;
    if ((await changes.byName(run.project_id, name))?.state === 'running')
      return `A run with the id ${name} is already running`;
    return sizeProblem(own, journalBytesOf(body));
  }
  return sizeProblem(
    step.settings,
    added.reduce((sum, { body }) => sum + journalBytesOf(body), journalBytes),
  );
}

function addPlans(changes: Changes, run: Run, { plans }: StepOf<'plans'>): string[] {
  const { data } = run;
  return plans.map(({ head, body, dueAt }) => {
    data.lastStep = head.stepId;
    data.journalBytes += journalBytesOf(body);
    const delivery = sendJournal(changes, run, { kind: 'step', position: data.length, step: head.stepId, dueAt });
    const from = changes.addEntry(run, 'plan', head.stepId, body, delivery);
    data.tasks[head.stepId] = { type: 'run', from, notBefore: dueAt, head, delivery };
    return delivery;
  });
}

/** Notes a step whose result will come later. */
function begin(
  changes: Changes,
  run: Run,
  { head }: Step,
  fields: Omit<Task, 'from'>,
  facts: StepFacts,
  messageId = fields.delivery,
) {
  const { data } = run;
  data.tasks[head.stepId] = { ...fields, head, from: data.tasks[head.stepId]!.from };
  data.lastStep = Math.max(data.lastStep, head.stepId);
  changes.addEntry(run, 'facts', head.stepId, jsonBytes({ ...head, ...facts }), messageId);
  return messageId;
}

function beginCall(changes: Changes, run: Run, step: StepOf<'call'>) {
  const { call, callbackHeaders } = step;
  const task = { type: 'call', delivery: sendCall(changes, run, step), callbackHeaders } as const;
  return begin(changes, run, step, task, { callUrl: call.url, callMethod: call.method });
}

async function beginWait(changes: Changes, run: Run, step: StepOf<'wait'>) {
  const { head, eventId, timeoutMs } = step;
  const event = { id: eventId, isWebhook: head.stepType === 'WaitForWebhook', deadline: changes.latest + timeoutMs };
  const early = await takeEvent(changes, run, event);
  const delivery = early ? undefined : sendTimeout(changes, run, head.stepId, event.deadline);
  const facts = {
    waitEventId: eventId,
    waitTimeoutDuration: `${timeoutMs / SECOND}s`,
    waitTimeoutDeadline: event.deadline,
  };
  begin(changes, run, step, { type: 'wait', delivery, event }, facts);
  return early ? wake(changes, run, run.data.tasks[head.stepId]!, early) : delivery;
}

async function beginInvoke(changes: Changes, run: Run, step: StepOf<'invoke'>) {
  const parent = parentLink(run, step.head.stepId);
  const { run: child } = await startRun(changes, run.project_id, step.child, {
    parent,
    provenance: run.data.provenance,
  });
  const facts = {
    invokedWorkflowRunId: child.name,
    invokedWorkflowUrl: child.url,
    invokedWorkflowCreatedAt: child.created_at,
  };
  return begin(changes, run, step, { type: 'invoke', child: child.id }, facts, child.data.firstDelivery);
}

/** The limit of the plan that refused this submission's deliveries a moment ago. */
export type Refusal = Pick<PlanLimit, 'resource'> & { message: string };

/** The step's code has run, so its result is stored whatever the plan says. */
async function keepResult(changes: Changes, run: Run, step: StepOf<'result'>, refusal?: Refusal) {
  const { stepId } = step.head;
  if (step.webhookId) run.data.webhooks = [...(run.data.webhooks ?? []), step.webhookId];
  // Its delivery takes the place of the one that is ending, and so adds no unfinished work.
  if (refusal?.resource === 'max_unfinished') changes.charge(run);
  else if (refusal && Object.keys(run.data.tasks).length === 1) {
    const next = Math.max(run.data.lastStep, stepId) + 1;
    await failRun(changes, run, { reason: `The next step was refused: ${refusal.message}`, step: next });
  }
  return recordResult(changes, run, stepId, step.body, refusal ? 'step_callback' : 'step', step.dueAt);
}

async function apply(changes: Changes, run: Run, step: Step, refusal?: Refusal): Promise<(string | undefined)[]> {
  switch (step.type) {
    case 'plans':
      return addPlans(changes, run, step);
    case 'call':
      return [beginCall(changes, run, step)];
    case 'wait':
      return [await beginWait(changes, run, step)];
    case 'invoke':
      return [await beginInvoke(changes, run, step)];
    case 'result':
      return [await keepResult(changes, run, step, refusal)];
  }
}

function isExpected({ data }: Run, { type, head }: Step): boolean {
  const task = data.tasks[head.stepId];
  if (type === 'plans' && head.stepId <= data.lastStep) return false;
  return task?.type === 'run' || (task?.type === 'callback' && type === 'result');
}

/** A repeat changes nothing, and is answered with the id that the first one got. */
async function answerRepeat(changes: Changes, run: Run, { type, head }: Step): Promise<SubmitResult> {
  if (head.stepId > run.data.lastStep)
    return { type: 'ignored', reason: `The run has not reached step ${head.stepId}` };
  const role = type === 'plans' ? 'plan' : type === 'result' ? 'result' : 'facts';
  const first = await changes.findEntry(run, { step: head.stepId, roles: [role] });
  return { type: 'accepted', messageIds: [first?.message_id ?? undefined], isRepeat: true };
}

async function refuse(changes: Changes, run: Run, problem: string, head?: StepHead): Promise<SubmitResult> {
  const reason = `A step was refused: ${problem}`;
  await failRun(changes, run, {
    reason,
    step: head && head.stepId in run.data.tasks ? head.stepId : undefined,
    stepName: head?.stepName,
  });
  return { type: 'refused', reason };
}

export async function submitStep(
  changes: Changes,
  projectId: string,
  submission: Submission,
  mayRead: boolean,
  refusal?: Refusal,
): Promise<SubmitResult> {
  const run = await changes.bySubmittedName(projectId, submission.name);
  if (!run) return { type: 'ignored', reason: 'No such workflow run' };
  if (submission.problem !== undefined) return refuse(changes, run, submission.problem, submission.head);
  const { step } = submission;
  const isOpen = step.type === 'result' ? takesResults(run) : run.state === 'running';
  if (!isOpen) return { type: 'ignored', reason: 'The workflow run has ended' };
  if (!isExpected(run, step)) return answerRepeat(changes, run, step);
  const problem = await problemWith(changes, run, step, mayRead);
  if (problem) return refuse(changes, run, problem, step.head);
  run.data.settings = settingsAfter(run.data, step);
  return { type: 'accepted', messageIds: await apply(changes, run, step, refusal) };
}
