// Unlike a notify of /v2, this one takes an idempotency key, and never reads a slash in the event's id as naming a run.
import { MIB } from '@sendwell/core/bytes';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { takeStep } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import { z } from 'zod';
import type { Event } from '../../workflow/protocol/model.ts';
import { eventId } from '../../workflow/protocol/submission.ts';
import { eventNamed, waitingInParts, wakeRuns } from '../../workflow/routes/events.ts';
import type { RunWriter } from '../../workflow/routes/writer.ts';
import type { Changes } from '../../workflow/store/changes.ts';
import { readRuns, runsWaitingFor } from '../../workflow/store/runs.ts';
import type { Call } from '../route.ts';
import { responses } from './shared.ts';

const WAITERS_SHOWN = 5;

export const notifyInput = z.strictObject({ event_id: eventId, event_data: z.string().default('') });

/** The last run that a notify has dealt with, and how many waits it has ended. */
interface Progress {
  lastId: string;
  count: number;
}

export function notifyRoutes({ store: { db, keyring } }: ApiContext, writer: RunWriter) {
  /** It may take several commits. Each notes how far it came, so that a repeat joins in and wakes no run again. */
  async function notifyAll(call: Pick<Call, 'project' | 'reserve' | 'idempotency'>, event: Event, data: Buffer) {
    const [projectId, { idempotency }] = [call.project.id, call];
    let progress: Progress = { lastId: '', count: 0 };
    for (const part of await waitingInParts(db, call, event, data)) {
      const apply = (changes: Changes, sql: Sql) =>
        takeStep(sql, keyring, idempotency, progress, async ({ lastId, count }: Progress) => {
          const ids = part.ids.filter((id) => id > lastId);
          const woken = await wakeRuns(changes, projectId, ids, event, data);
          return { progress: { lastId: ids.at(-1) ?? lastId, count: count + woken.length } };
        });
      ({ progress } = await writer.write(projectId, { ...part, apply }));
    }
    const finish = (last: Progress) => ({ progress: last, response: respond(200, { count: last.count }) });
    return (await db.transaction((sql) => takeStep(sql, keyring, idempotency, progress, finish))).response;
  }

  return [
    route({
      method: 'post',
      path: '/qstash/notify',
      operationId: 'notifyRuns',
      scope: 'send',
      summary: 'Send an event to every run that waits for it',
      body: notifyInput,
      maxBytes: MIB,
      idempotent: true,
      responses,
      handle: (call) => notifyAll(call, eventNamed(call.body.event_id), Buffer.from(call.body.event_data)),
    }),
    route({
      method: 'get',
      path: '/qstash/waiters',
      operationId: 'listWaiters',
      scope: 'read',
      summary: 'Count the runs that wait for an event, and name the oldest',
      query: z.strictObject({ event_id: eventId }),
      responses,
      async handle({ project, query, reserve }) {
        const waiting = await runsWaitingFor(db, reserve, project.id, query.event_id);
        const refs = waiting.slice(0, WAITERS_SHOWN).map(({ id }) => ({ project_id: project.id, id }));
        const oldest = (await readRuns(db, refs)).map(({ id, name, url }) => ({ id, name, url }));
        return respond(200, { count: waiting.length, oldest });
      },
    }),
  ];
}
