// A run as the console shows it.
import type { Delivery } from '@sendwell/core/delivery/model';
import { type Waiting, type WaitingFacts, whyWaiting } from '@sendwell/core/delivery/waiting';
import { iso, isoOrNull } from '@sendwell/core/time';
import type { Store } from '@sendwell/store/db/store';
import { readDeliveries } from '@sendwell/store/deliveries/columns';
import { readWaitingFacts } from '@sendwell/store/deliveries/waiting';
import { type Entry, jsonOf, type Run, type StepFacts, type Task } from '../../workflow/protocol/model.ts';

type Holds = Map<string, { waiting: Waiting | null; queue: string }>;

/** Why each of these deliveries has not started. Those of one lane wait on the same facts, which are read once. */
async function readHolds({ db, clock, policyFor }: Store, ids: string[]): Promise<Holds> {
  const [holds, facts]: [Holds, Map<string, WaitingFacts | undefined>] = [new Map(), new Map()];
  for (const row of await readDeliveries<Delivery>(db, ids)) {
    const lane = JSON.stringify([row.status, row.queue, row.origin, row.group_key]);
    if (!facts.has(lane)) facts.set(lane, await readWaitingFacts(db, row));
    const waiting = whyWaiting(row, facts.get(lane), clock.now(), policyFor(row).queueNoun?.(row.queue));
    holds.set(row.id, { waiting, queue: row.queue });
  }
  return holds;
}

function viewTask([step, { type, head, event, notBefore, delivery, child }]: [string, Task], holds: Holds) {
  const until = event?.deadline ?? notBefore;
  return {
    step: Number(step),
    type: event?.isWebhook ? 'webhook' : type,
    name: head?.stepName,
    // A webhook's id is the secret that lets anybody call it.
    event_id: event?.isWebhook ? undefined : event?.id,
    until: until === undefined ? undefined : iso(until),
    delivery_id: delivery,
    child_id: child,
    ...holds.get(delivery ?? ''),
  };
}

const viewLink = (link: Run['data']['successor']) => link && { id: link.id, is_resume: link.isResume };

/** Gives the function that shows one of these runs, with what its first `maxTasks` unfinished steps wait for. */
export async function runViewer(store: Store, runs: Run[], maxTasks?: number) {
  const tasksOf = (run: Run) => (run.state === 'running' ? Object.entries(run.data.tasks).slice(0, maxTasks) : []);
  // The delivery of a wait is only its timeout.
  const ids = runs.flatMap(tasksOf).flatMap(([, task]) => (task.type !== 'wait' && task.delivery) || []);
  const holds = await readHolds(store, ids);
  return (run: Run) => ({
    id: run.id,
    name: run.name,
    url: run.url,
    status: run.state,
    in_dlq: run.in_dlq,
    labels: run.labels ?? [],
    steps: run.data.lastStep,
    failure: run.data.failure?.reason,
    parent_id: run.data.parent?.id,
    replay: viewLink(run.data.successor),
    replay_of: viewLink(run.data.replayOf),
    waits_for: tasksOf(run).map((task) => viewTask(task, holds)),
    created_at: iso(run.created_at),
    finished_at: isoOrNull(run.finished_at),
  });
}

/**
 * The delivery in which each step ran, or is to run. The protocol's log names the one that carried the step's result
 * onward, and the next step ran in that.
 */
export function deliveriesOfSteps({ data: { tasks } }: Run, entries: Entry[]) {
  const ids: Record<number, string | null> = {};
  let carrier: string | null = null;
  for (const entry of entries) {
    const { role, step, message_id } = entry;
    if (role === 'plan') ids[step] = message_id;
    if (role === 'facts') ids[step] = jsonOf<StepFacts>(entry).callUrl ? message_id : (ids[step] ?? carrier);
    if (role === 'result') ids[step] ??= carrier;
    if (role === 'start' || role === 'result') carrier = message_id;
  }
  for (const [step, { type, delivery }] of Object.entries(tasks))
    if (type !== 'wait' && delivery) ids[Number(step)] = delivery;
  return ids;
}
