import { openPayload } from '@sendwell/core/delivery/payload';
import { whyWaiting } from '@sendwell/core/delivery/waiting';
import { notFound } from '@sendwell/core/errors';
import { type Job, jobDetailSchema, jobFilterSchema, jobSchema } from '@sendwell/core/jobs/schemas';
import { requestOf } from '@sendwell/core/jobs/spec';
import { viewJob } from '@sendwell/core/jobs/view';
import { pageOf, toPageById } from '@sendwell/core/paging';
import { historyCutoff, isHidden, type Project } from '@sendwell/core/projects/project';
import { viewAttempt } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { respond } from '@sendwell/http/envelope';
import { stopIfHungUp } from '@sendwell/http/hang-up';
import { type Route, route } from '@sendwell/http/route';
import type { Store } from '@sendwell/store/db/store';
import { attemptsOf } from '@sendwell/store/deliveries/find';
import { readWaitingFacts } from '@sendwell/store/deliveries/waiting';
import { openAttempt } from '@sendwell/store/engine/excerpts';
import { findJob, type JobRow, listJobs } from '@sendwell/store/jobs/read';
import { hasFinishedBefore } from '@sendwell/store/lists/list';
import { z } from 'zod';

export const openJob = ({ keyring }: Store, row: JobRow): Job =>
  viewJob(
    row,
    requestOf(openPayload(keyring, row.project_id, row.payload).body),
    row.last_attempt && openAttempt(keyring, row.last_attempt),
  );

export async function visibleJob(store: Store, project: Project, id: string): Promise<JobRow> {
  const row = await findJob(store.db, project.id, id);
  if (!row || isHidden(row, project, store.clock.now())) throw notFound('job');
  return row;
}

export const readJobRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/jobs',
    operationId: 'listJobs',
    scope: 'read',
    summary: 'List jobs, newest first',
    query: jobFilterSchema,
    responses: { 200: pageOf(jobSchema).extend({ has_hidden_history: z.boolean() }) },
    async handle({ project, query, req }) {
      const { store } = context;
      const filter = await resolveFilterKeys(context, project, query);
      const cutoff = historyCutoff(project, store.clock.now());
      const [rows, has_hidden_history] = await Promise.all([
        listJobs(store.db, project.id, filter, cutoff, () => stopIfHungUp(req)),
        hasFinishedBefore(store.db, project.id, 'job', cutoff),
      ]);
      const view = (row: JobRow) => openJob(store, row);
      return respond(200, { ...toPageById(rows, query.limit, view), has_hidden_history });
    },
  }),
  route({
    method: 'get',
    path: '/jobs/:id',
    operationId: 'getJob',
    scope: 'read',
    summary: 'Show a job with its attempts',
    responses: { 200: jobDetailSchema },
    async handle({ project, params }) {
      const { store } = context;
      const row = await visibleJob(store, project, params.id);
      const [attempts, facts] = await Promise.all([attemptsOf(store, row), readWaitingFacts(store.db, row)]);
      const waiting = whyWaiting(row, facts, store.clock.now());
      return respond(200, {
        job: openJob(store, row),
        attempts: attempts.map(viewAttempt),
        waiting,
        schedule_id: row.schedule_id,
        failure_reason: row.status === 'failed' ? row.end_reason : null,
        error_message: row.end_message,
      });
    },
  }),
];
