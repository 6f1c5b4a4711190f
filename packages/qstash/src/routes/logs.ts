import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { eventsOf, type LogEvent } from '../protocol/events.ts';
import { type LogFilter, logFilter, readFilter } from '../protocol/filters.ts';
import { viewLogSubject } from '../protocol/objects.ts';
import { attemptsByMessage, withEvents } from '../store/logs.ts';
import { PAGE_BYTES, readMessages } from '../store/read.ts';
import { redactContent } from './redact.ts';
import type { Call, Route } from './route.ts';
import { visibleTo } from './visible.ts';

const DEFAULT_COUNT = 1000;

/** The newest message first, and each one's newest event first. A cursor's mark is the next event of its message. */
async function readLog(context: ApiContext, { project, scopes, reserve }: Call, filter: LogFilter) {
  const { count = DEFAULT_COUNT, state: states, fromDate } = filter;
  const [resume, before] = typeof filter.cursor === 'number' ? [undefined, filter.cursor] : [filter.cursor, undefined];
  const toDate = before === undefined ? filter.toDate : Math.min(before, filter.toDate ?? before);
  const isWanted = ({ state, time }: LogEvent) =>
    (states?.includes(state) ?? true) && time >= (fromDate ?? 0) && time <= (toDate ?? Infinity);

  const { messages, cursor } = await readMessages(context.store, reserve, {
    ...visibleTo(context, project),
    // The dates are those of events, and a message that was published before `fromDate` may have some.
    filter: { ...filter, fromDate: undefined, toDate },
    ...withEvents(states, fromDate),
    // A longer text sorts after the id, which puts that message itself on this page.
    cursor: resume?.mark === undefined ? resume?.id : `${resume.id}.`,
    limit: count,
  });
  const attempts = await attemptsByMessage(context.store.db, messages);

  const events: object[] = [];
  let [bytes, next] = [0, cursor];
  page: for (const message of messages) {
    const subject = redactContent(viewLogSubject(message), scopes);
    const size = JSON.stringify(subject).length;
    const all = eventsOf(message, attempts.get(message.id)!);
    const last = message.id === resume?.id ? resume.mark! : Infinity;
    for (const [index, event] of [...all.entries()].reverse()) {
      if (index > last || !isWanted(event)) continue;
      if (events.length === count || bytes > PAGE_BYTES) {
        next = `${message.id}.${index}`;
        break page;
      }
      events.push({ ...event, ...subject });
      bytes += size;
    }
  }
  // The events of a message share its body here, and each gets a copy in the response.
  await reserve(bytes);
  return { events, cursor: next };
}

export const logRoutes = (context: ApiContext): Route[] =>
  ['events', 'logs'].map((path) => ({
    method: 'GET',
    path,
    scope: 'read',
    takes: 'query',
    async handle(call) {
      const page = await readLog(context, call, readFilter(logFilter, call.query, readJson(call.bytes)));
      return respond(200, { ...page, [path]: page.events });
    },
  }));
