import { type Event, MAX_EARLY_BYTES, MAX_EARLY_EVENTS, type Run, type Task } from '../protocol/model.ts';
import type { Changes } from '../store/changes.ts';
import { resolveStep } from './progress.ts';

const isSame = (a: Event | undefined, b: Event) => a?.id === b.id && a.isWebhook === b.isWebhook;

/** The tasks of a run that wait for this event. */
export const waitsFor = (run: Run, event: Event): Task[] =>
  run.state === 'running' ? Object.values(run.data.tasks).filter((task) => isSame(task.event, event)) : [];

/** Ends a wait with the event's data. Returns the delivery that goes on from there. */
export function wake(changes: Changes, run: Run, { head, delivery }: Task, data: Buffer): Promise<string | undefined> {
  if (delivery) changes.cancel(run, delivery);
  return resolveStep(changes, run, head!.stepId, { out: data.toString('base64'), waitTimeout: false });
}

/** Keeps an event until the run waits for it. Returns false if the run holds too many already. */
export function keepEvent(changes: Changes, run: Run, event: Event, data: Buffer): boolean {
  const early = run.data.early ?? [];
  const bytes = early.reduce((sum, each) => sum + each.bytes, data.length);
  if (early.length >= MAX_EARLY_EVENTS || bytes > MAX_EARLY_BYTES) return false;
  run.data.early = [...early, { ...event, bytes: data.length, position: changes.addEntry(run, 'event', 0, data) }];
  return true;
}

/** Takes the oldest kept event of this id, and gives its data. */
export async function takeEvent(changes: Changes, run: Run, event: Event): Promise<Buffer | undefined> {
  const kept = run.data.early?.find((each) => isSame(each, event));
  if (!kept) return undefined;
  run.data.early = run.data.early!.filter((each) => each !== kept);
  const entry = await changes.findEntry(run, { positions: [kept.position] });
  changes.deleteEntry(run, kept.position);
  // If another writer has just taken it, the run has changed too, and this commit will be made again.
  return entry?.body;
}

/** The run that stands for this one now. A webhook's URL and a sender's records still name the first. */
export async function followResumes(changes: Changes, run: Run | undefined): Promise<Run | undefined> {
  const successor = run?.data.successor;
  return successor?.isResume ? followResumes(changes, await changes.byId(run!.project_id, successor.id)) : run;
}
