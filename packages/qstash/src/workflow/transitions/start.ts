// The three ways in which a run begins: a trigger, a restart and a resume.
import { randomBytes } from 'node:crypto';
import { IdSource } from '@sendwell/core/ids';
import { journalBytesOf } from '../protocol/bodies.ts';
import {
  jsonBytes,
  parentLink,
  type Run,
  RUN_PREFIX,
  type RunData,
  type Settings,
  START_POSITION,
  type Task,
} from '../protocol/model.ts';
import type { Trigger } from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';
import { sendCallback, sendJournal } from './deliveries.ts';

const ids = new IdSource();

export const newRunName = () => `wfr_${randomBytes(16).toString('base64url')}`;

function addRun(
  changes: Changes,
  fields: Pick<Run, 'project_id' | 'name' | 'url' | 'labels' | 'data'>,
  createdAt = changes.now,
): Run {
  const run: Run = {
    ...fields,
    id: ids.next(RUN_PREFIX, createdAt),
    state: 'running',
    in_dlq: false,
    created_at: createdAt,
    finished_at: null,
  };
  changes.addRun(run);
  return run;
}

/** Keeps the steps of a run that has ended from being taken for those of the next run of its name. */
async function makeWay(changes: Changes, earlier: Run): Promise<RunData['predecessor']> {
  const deliveries = Object.keys(earlier.data.predecessor?.claims ?? {});
  for (const task of Object.values(earlier.data.tasks)) {
    if (task.delivery && (task.type === 'run' || task.type === 'callback')) deliveries.push(task.delivery);
    // A failed run's callback would still be sent. A resume sends it again.
    if (task.type === 'callback') task.delivery = undefined;
  }
  const claims = deliveries.length > 0 ? await changes.claimsOf(earlier, deliveries) : {};
  return Object.keys(claims).length > 0 ? { id: earlier.id, claims } : undefined;
}

/** If a run of that name is running, it makes nothing and gives that one. */
export async function startRun(
  changes: Changes,
  project_id: string,
  trigger: Trigger,
  { provenance, parent }: Pick<RunData, 'provenance' | 'parent'> = {},
): Promise<{ run: Run; isNew: boolean }> {
  const { name, settings, body, dueAt, labels, callerIp, redact } = trigger;
  const earlier = await changes.byName(project_id, name);
  if (earlier?.state === 'running') return { run: earlier, isNew: false };
  const data: RunData = {
    settings,
    callerIp,
    provenance,
    redact,
    parent,
    predecessor: earlier && (await makeWay(changes, earlier)),
    firstDelivery: '',
    length: 0,
    journalBytes: journalBytesOf(body),
    lastStep: 0,
    tasks: {},
  };
  // The time tells apart the runs of one name, and says which is the latest.
  const createdAt = Math.max(changes.now, (earlier?.created_at ?? 0) + 1);
  const run = addRun(
    changes,
    { project_id, name, url: settings.url, labels: labels?.length ? labels : null, data },
    createdAt,
  );
  data.firstDelivery = sendJournal(changes, run, { kind: 'step', position: START_POSITION, step: 1, dueAt });
  data.tasks[1] = { type: 'run', from: START_POSITION, notBefore: dueAt, delivery: data.firstDelivery };
  changes.addEntry(run, 'headers', 0, jsonBytes(trigger.headers));
  changes.addEntry(run, 'start', 0, body, data.firstDelivery);
  return { run, isNew: true };
}

export type Overrides = Partial<Pick<Settings, 'retries' | 'retryDelay' | 'flow'>>;

/** Gets a task that was copied from a failed run going again in the new one. */
async function resumeTask(changes: Changes, failed: Run, run: Run, step: number, task: Task): Promise<Task> {
  if (task.type === 'callback')
    return { ...task, delivery: sendCallback(changes, run, step, await changes.entryBytes(failed, task.response!)) };
  const child = task.child && (await changes.byId(run.project_id, task.child));
  if (child && child.state === 'running') {
    child.data.parent = parentLink(run, step);
    return task;
  }
  // The endpoint begins the step again, be it code, a call or a wait.
  const { from, notBefore, head } = task;
  const delivery = sendJournal(changes, run, { kind: 'step', position: from, step, dueAt: notBefore });
  return { type: 'run', from, notBefore, head, delivery };
}

async function dataOfRestart(changes: Changes, failed: Run): Promise<Partial<RunData>> {
  const tasks = { 1: { type: 'run', from: START_POSITION } } as const;
  return {
    length: START_POSITION + 1,
    journalBytes: journalBytesOf({ length: await changes.entryBytes(failed, START_POSITION) }),
    lastStep: 0,
    tasks,
    webhooks: undefined,
    early: undefined,
  };
}

/** Takes a run out of the dead-letter queue, and starts a new one: from its finished steps, or from its payload. */
export async function retryRun(
  changes: Changes,
  failed: Run,
  isResume: boolean,
  overrides: Overrides,
  provenance: RunData['provenance'],
): Promise<Run> {
  const { project_id, url, labels } = failed;
  const fresh = isResume ? {} : await dataOfRestart(changes, failed);
  // A parent has already been told of the failure, so the new run has none.
  const data: RunData = structuredClone({
    ...failed.data,
    ...fresh,
    provenance,
    parent: undefined,
    failure: undefined,
    predecessor: undefined,
    replayOf: { id: failed.id, isResume },
  });
  if (Object.keys(overrides).length > 0) Object.assign(data.settings, overrides, { isFixed: true });
  const run = addRun(changes, { project_id, name: newRunName(), url, labels, data });
  failed.in_dlq = false;
  failed.data.successor = { id: run.id, isResume };

  const messageIds: Record<number, string> = {};
  for (const step of Object.keys(data.tasks).map(Number)) {
    const task = (data.tasks[step] = await resumeTask(changes, failed, run, step, data.tasks[step]!));
    if (task.type === 'run') messageIds[task.from] = task.delivery!;
  }
  data.firstDelivery = Object.values(messageIds)[0] ?? data.firstDelivery;
  changes.copyEntries({ from: failed, to: run, end: data.length, messageIds });
  return run;
}
