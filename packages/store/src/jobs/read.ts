import type { Delivery } from '@sendwell/core/delivery/model';
import type { JobFilter, JobFilterFields, JobStatus } from '@sendwell/core/jobs/schemas';
import type { LastAttempt } from '@sendwell/core/jobs/view';
import type { RequestStatus } from '@sendwell/core/requests/objects';
import { type Database, prepared, type Sql } from '../db/sql.ts';
import { DELIVERY_COLUMNS } from '../deliveries/columns.ts';
import type { SealedExcerpts } from '../engine/excerpts.ts';
import { listDeliveries } from '../lists/list.ts';
import type { Selection } from '../lists/listing.ts';

export interface JobRow extends Delivery {
  payload: Buffer;
  last_attempt: (Omit<LastAttempt, 'excerpt'> & SealedExcerpts) | null;
}

const JOB_COLUMNS = `${DELIVERY_COLUMNS}, payload, (
  SELECT to_json(last) FROM delivery_attempt last WHERE delivery_id = delivery.id AND sequence <= delivery.attempts_recorded
    AND succeeded IS NOT NULL ORDER BY sequence DESC LIMIT 1
) AS last_attempt`;

const FIND = prepared(
  'find-job',
  `SELECT ${JOB_COLUMNS} FROM delivery WHERE project_id = $1 AND kind = 'job' AND id = $2`,
);

export const findJob = async (sql: Sql, projectId: string, id: string) =>
  (await sql.query<JobRow>(FIND, [projectId, id]))[0];

const STORED_AS: Record<JobStatus, { statuses: RequestStatus[]; retrying?: boolean }> = {
  pending: { statuses: ['scheduled', 'queued'], retrying: false },
  retrying: { statuses: ['scheduled', 'queued'], retrying: true },
  running: { statuses: ['delivering'] },
  succeeded: { statuses: ['succeeded'] },
  dead: { statuses: ['failed'] },
  cancelled: { statuses: ['cancelled'] },
};

const FILTER_COLUMNS = [
  'operation_id',
  'user_id',
  'original_request_id',
  'parent_job_id',
  'schedule_id',
  'api_key_id',
] as const;

/** The jobs that match, without those that finished before `cutoff`. */
export function jobSelection(projectId: string, filter: JobFilterFields, cutoff: Date): Selection {
  const { failing, created_after, created_before } = filter;
  const stored = filter.status && STORED_AS[filter.status];
  const given = FILTER_COLUMNS.filter((column) => filter[column] !== undefined);
  return {
    projectId,
    kind: 'job',
    filter: { status: stored?.statuses, failing, created_after, created_before },
    anyOf: Object.fromEntries(given.map((column) => [column, [filter[column]]])),
    retrying: stored?.retrying,
    cutoff,
  };
}

/** A page and one row more, newest first. */
export const listJobs = (db: Database, projectId: string, filter: JobFilter, cutoff: Date, beforeStep?: () => void) =>
  listDeliveries<JobRow>(db, {
    ...jobSelection(projectId, filter, cutoff),
    cursor: filter.cursor,
    limit: filter.limit + 1,
    beforeStep,
    columns: JOB_COLUMNS,
  });
