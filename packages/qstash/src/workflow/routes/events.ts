import type { ApiContext } from '@sendwell/api/context';
import { respond } from '@sendwell/api/http/envelope';
import { conflict, notFound } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { Sql } from '@sendwell/store/sql';
import type { Call, Route } from '../../routes/route.ts';
import { type Event, MAX_EARLY_EVENTS, type Run, type Task, takesResults } from '../protocol/model.ts';
import { eventId } from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';
import { idsWaitingFor, readRuns, readRunsByName } from '../store/runs.ts';
import { followResumes, keepEvent, waitsFor, wake } from '../transitions/events.ts';
import { BYTES_PER_WRITE, RUNS_PER_WRITE, type RunWriter } from './writer.ts';

export const eventNamed = (id: string): Event => ({ id: validate(eventId, id, 'eventId'), isWebhook: false });

/** A key that may only send gets this too, so it shows none of the user's headers. */
function viewWaiter({ name, data }: Run, { event }: Task) {
  const [url, headers] = [data.settings.url, { 'Upstash-Workflow-Runid': [name] }];
  return { url, headers, deadline: Math.floor(event!.deadline / SECOND), timeoutUrl: url, timeoutHeaders: headers };
}

async function wakeEach(changes: Changes, run: Run, tasks: Task[], data: Buffer) {
  const woken = [];
  for (const task of tasks) {
    const messageId = await wake(changes, run, task, data);
    woken.push({ waiter: viewWaiter(run, task), messageId, error: messageId ? '' : (run.data.failure?.reason ?? '') });
  }
  return woken;
}

/** Wakes the run, or keeps the event until it waits. A webhook's call ends one wait, and a notify all of them. */
export async function deliverEvent(changes: Changes, run: Run, event: Event, data: Buffer) {
  const tasks = waitsFor(run, event).slice(0, event.isWebhook ? 1 : undefined);
  if (tasks.length > 0 || !takesResults(run) || keepEvent(changes, run, event, data))
    return wakeEach(changes, run, tasks, data);
  return conflict(`A run keeps at most ${MAX_EARLY_EVENTS} events and 8 MiB that it has not waited for yet`);
}

/** The runs that wait for the event now, in the order of their ids, in parts that each fit one write. */
export async function waitingInParts(sql: Sql, projectId: string, event: Event, data: Buffer) {
  const waiting = await idsWaitingFor(sql, projectId, event.id);
  const perWrite = Math.min(RUNS_PER_WRITE, Math.ceil(BYTES_PER_WRITE / data.length));
  const parts = [];
  while (waiting.length > 0) parts.push(waiting.splice(0, perWrite));
  return parts.map((ids) => ({ ids, bytes: ids.length * data.length }));
}

/** Ends the waits of these runs for the event. One that no longer waits is passed over. */
export async function wakeRuns(changes: Changes, projectId: string, ids: string[], event: Event, data: Buffer) {
  const woken = [];
  for (const id of ids) {
    const run = await changes.byId(projectId, id);
    if (run) woken.push(...(await wakeEach(changes, run, waitsFor(run, event), data)));
  }
  return woken;
}

export function eventRoutes({ store: { db } }: ApiContext, writer: RunWriter): Route[] {
  function notifyRun(projectId: string, name: string, event: Event, data: Buffer) {
    return writer.write(projectId, {
      names: [name],
      bytes: data.length,
      async apply(changes) {
        const run = await followResumes(changes, await changes.byName(projectId, name));
        return run ? deliverEvent(changes, run, event, data) : notFound('workflow run');
      },
    });
  }

  /** Each run that waits now is woken once, however soon it waits again. */
  async function notifyAll(projectId: string, event: Event, data: Buffer) {
    const woken = [];
    for (const part of await waitingInParts(db, projectId, event, data)) {
      const apply = (changes: Changes) => wakeRuns(changes, projectId, part.ids, event, data);
      woken.push(await writer.write(projectId, { ...part, apply }));
    }
    return woken.flat();
  }

  /** The SDK does not escape ids, so `a/b` is either the event `b` for the run `a`, or the event `a/b`. */
  async function notify({ project, param: path, bytes }: Call) {
    const [, name, rest] = /^([^/]+)\/(.+)$/s.exec(path) ?? [];
    const namesRun = name && (name.startsWith('wfr_') || (await readRunsByName(db, project.id, [name])).length > 0);
    return respond(
      201,
      await (namesRun
        ? notifyRun(project.id, name, eventNamed(rest!), bytes)
        : notifyAll(project.id, eventNamed(path), bytes)),
    );
  }

  async function* waiters(project_id: string, event: Event) {
    const refs = (await idsWaitingFor(db, project_id, event.id)).map((id) => ({ project_id, id }));
    for (let start = 0; start < refs.length; start += RUNS_PER_WRITE) {
      for (const run of await readRuns(db, refs.slice(start, start + RUNS_PER_WRITE)))
        yield* waitsFor(run, event).map((task) => viewWaiter(run, task));
    }
  }

  return [
    { method: 'POST', path: 'notify/*event', scope: 'send', handle: notify },
    {
      method: 'GET',
      path: 'waiters/*event',
      scope: 'read',
      handle: async ({ project, param }) => waiters(project.id, eventNamed(param)),
    },
  ];
}
