// The routes behind the console's pages for runs. They name a run by its own id, which is never used again.
import { MIB } from '@sendwell/core/bytes';
import { conflict, notFound } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { paging } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { z } from 'zod';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import { viewRunLog } from '../../workflow/protocol/log.ts';
import { type Run, RUN_PREFIX, takesResults } from '../../workflow/protocol/model.ts';
import { retryDeadRuns } from '../../workflow/routes/dlq.ts';
import { deliverEvent, eventNamed } from '../../workflow/routes/events.ts';
import { cancelRuns } from '../../workflow/routes/runs.ts';
import { RUNS_PER_WRITE, type RunWriter } from '../../workflow/routes/writer.ts';
import { readRecord } from '../../workflow/store/records.ts';
import { selectPage, selectRuns } from '../../workflow/store/select.ts';
import { visibleTo } from '../visible.ts';
import { MAX_COUNTED, respondWithIds } from './counted.ts';
import { notifyInput } from './events.ts';
import { runFilter, runQuery } from './filters.ts';
import { deliveriesOfSteps, runViewer } from './run-view.ts';
import { responses, retryOptions } from './shared.ts';

const TASKS_IN_LIST = 3;

export function consoleRunRoutes(context: ApiContext, writer: RunWriter): Route[] {
  const { store } = context;

  async function find(project: Project, id: string): Promise<Run> {
    const [run] = await selectRuns(store.db, { ...visibleTo(context, project), filter: { dlqIds: [id] }, limit: 1 });
    if (!run) throw notFound('workflow run');
    return run;
  }

  const selectionOf = (project: Project, query: z.output<typeof runQuery>, cursor?: string) => ({
    ...visibleTo(context, project),
    filter: { ...runFilter(query), cursor },
    inDlq: query.in_dlq !== undefined,
    byUrlPrefix: true,
  });

  const retryRoute = (action: 'resume' | 'restart', summary: string) =>
    route({
      method: 'post',
      path: `/runs/:id/${action}`,
      operationId: `${action}Run`,
      scope: 'manage',
      summary,
      responses,
      body: z.strictObject({ options: retryOptions }),
      async handle({ params, body, ...call }) {
        const { results } = await retryDeadRuns(context, writer, call, {
          filter: { dlqIds: [params.id] },
          isResume: action === 'resume',
          options: new OptionHeaders(body.options ?? {}),
        });
        return respond(201, { id: results[0]!.id, name: results[0]!.name });
      },
    });

  return [
    route({
      method: 'get',
      path: '/runs',
      operationId: 'listRuns',
      scope: 'read',
      summary: 'List workflow runs, newest first',
      query: runQuery.extend(paging(RUN_PREFIX)),
      responses,
      async handle({ project, reserve, query: { limit, cursor, ...filter } }) {
        const page = await selectPage(store.db, reserve, { ...selectionOf(project, filter, cursor), limit });
        const items = page.runs.map(await runViewer(store, page.runs, TASKS_IN_LIST));
        return respond(200, { items, next_cursor: page.cursor ?? null });
      },
    }),
    route({
      method: 'get',
      path: '/runs/ids',
      operationId: 'countRuns',
      scope: 'read',
      summary: 'Name the runs that a bulk action will cover',
      query: runQuery,
      responses,
      handle: async ({ project, query }) =>
        respondWithIds(await selectRuns(store.db, { ...selectionOf(project, query), limit: MAX_COUNTED + 1 }, 'id')),
    }),
    route({
      method: 'post',
      path: '/runs/cancel',
      operationId: 'cancelRuns',
      scope: 'manage',
      summary: 'Cancel these runs',
      body: z.strictObject({ ids: z.array(field.key).min(1).max(RUNS_PER_WRITE) }),
      responses,
      // Parents go before their children, which are newer.
      handle: async ({ project, body }) =>
        respond(200, { cancelled: await cancelRuns(writer, project.id, body.ids.toSorted()) }),
    }),
    route({
      method: 'get',
      path: '/runs/:id',
      operationId: 'getRun',
      scope: 'read',
      showsContent: true,
      summary: 'Show a run with its steps',
      responses,
      async handle({ project, scopes, params, reserve }) {
        const run = await find(project, params.id);
        const [view, record] = [await runViewer(store, [run]), await readRecord(store, reserve, run)];
        const deliveries = deliveriesOfSteps(run, record.entries);
        return respond(200, { ...view(run), deliveries, log: viewRunLog(record, scopes) });
      },
    }),
    route({
      method: 'post',
      path: '/runs/:id/cancel',
      operationId: 'cancelRun',
      scope: 'manage',
      summary: 'Cancel a run',
      responses,
      async handle({ project, params }) {
        const { id } = await find(project, params.id);
        if ((await cancelRuns(writer, project.id, [id])) === 0) throw conflict('This run has already ended');
        return respond(200, { id });
      },
    }),
    retryRoute('resume', 'Start a new run from the finished steps of a failed one'),
    retryRoute('restart', 'Start a new run from the payload of a failed one'),
    route({
      method: 'post',
      path: '/runs/:id/notify',
      operationId: 'notifyRun',
      scope: 'manage',
      summary: 'Send a run an event',
      body: notifyInput,
      maxBytes: MIB,
      idempotent: true,
      responses,
      async handle({ project, params, body, idempotency }) {
        const { id } = await find(project, params.id);
        return writer.write(project.id, {
          ids: [id],
          async apply(changes, sql) {
            const run = await changes.byId(project.id, id);
            if (!run || !takesResults(run)) return conflict('This run has ended');
            return writer.once(sql, idempotency, async () => {
              const woken = await deliverEvent(changes, run, eventNamed(body.event_id), Buffer.from(body.event_data));
              // A throw also undoes the record of the key.
              if (woken instanceof Error) throw woken;
              return respond(200, { id, count: woken.length });
            });
          },
        });
      },
    }),
  ];
}
