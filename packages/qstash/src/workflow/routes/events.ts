import { conflict, notFound } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readReserved } from '@sendwell/http/reserve';
import type { Sql } from '@sendwell/store/db/sql';
import { reusing, sizeOfJson } from '../../routes/reserving.ts';
import type { Call, Route } from '../../routes/route.ts';
import {
  type Event,
  MAX_EARLY_EVENTS,
  MAX_JOURNAL_BYTES,
  type Run,
  type Task,
  takesResults,
} from '../protocol/model.ts';
import { eventId } from '../protocol/submission.ts';
import type { Changes } from '../store/changes.ts';
import { readRuns, readRunsByName, runsWaitingFor } from '../store/runs.ts';
import { followResumes, keepEvent, waitsFor, wake } from '../transitions/events.ts';
import { BYTES_PER_WRITE, RUNS_PER_WRITE, type RunWriter } from './writer.ts';

/** A notify wakes any number of runs, and its answer lists this many. */
const MAX_LISTED = 10_000;
const RUNS_PER_READ = 100;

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

/** The runs that wait for the event now, in the order of their ids, in parts that each fit one write. It reserves for one. */
export async function waitingInParts(
  sql: Sql,
  { project, reserve }: Pick<Call, 'project' | 'reserve'>,
  event: Event,
  data: Buffer,
) {
  const parts: { ids: string[]; bytes: number }[] = [];
  for (const { id, waits } of await runsWaitingFor(sql, reserve, project.id, event.id)) {
    const last = parts.at(-1);
    if (!last || last.ids.length === RUNS_PER_WRITE || last.bytes >= BYTES_PER_WRITE) parts.push({ ids: [], bytes: 0 });
    parts.at(-1)!.ids.push(id);
    parts.at(-1)!.bytes += waits * data.length;
  }
  await reserve(Math.max(0, ...parts.map((part) => Math.min(part.bytes, MAX_JOURNAL_BYTES))));
  return parts;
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
  async function notifyAll(call: Call, event: Event) {
    const { project, bytes: data } = call;
    const listed = [];
    for (const part of await waitingInParts(db, call, event, data)) {
      const apply = (changes: Changes) => wakeRuns(changes, project.id, part.ids, event, data);
      const woken = await writer.write(project.id, { ...part, apply });
      listed.push(...woken.slice(0, MAX_LISTED - listed.length));
    }
    return listed;
  }

  /** The SDK does not escape ids, so `a/b` is either the event `b` for the run `a`, or the event `a/b`. */
  async function notify(call: Call) {
    const { project, param: path, bytes } = call;
    const [, name, rest] = /^([^/]+)\/(.+)$/s.exec(path) ?? [];
    const namesRun = name && (name.startsWith('wfr_') || (await readRunsByName(db, project.id, [name])).length > 0);
    return respond(
      201,
      await (namesRun ? notifyRun(project.id, name, eventNamed(rest!), bytes) : notifyAll(call, eventNamed(path))),
    );
  }

  async function* waiters({ project, reserve }: Call, event: Event) {
    const waiting = await runsWaitingFor(db, reserve, project.id, event.id);
    const reservePage = reusing(reserve);
    while (waiting.length > 0) {
      const refs = waiting.splice(0, RUNS_PER_READ).map(({ id }) => ({ project_id: project.id, id }));
      for (const run of await readReserved(reservePage, () => readRuns(db, refs), sizeOfJson))
        yield* waitsFor(run, event).map((task) => viewWaiter(run, task));
    }
  }

  return [
    { method: 'POST', path: 'notify/*event', scope: 'send', handle: notify },
    {
      method: 'GET',
      path: 'waiters/*event',
      scope: 'read',
      handle: async (call) => waiters(call, eventNamed(call.param)),
    },
  ];
}
