import type { Sql } from '../db/sql.ts';
import { inProject } from './gauges.ts';

const COUNT_UP_TO = 10_000;

/** Work that waits after a failed attempt. */
export const IS_RETRYING = `status < 'delivering' AND attempts_made > 0`;

/** Selects a bounded part of it, in the order of its index. */
export const retryingWork = (project: string) => `
  SELECT project_id, origin FROM work WHERE ${IS_RETRYING} AND ${inProject(project)}
  ORDER BY status, project_id, id LIMIT ${COUNT_UP_TO}`;

const COUNT = `SELECT count(*), count(*) = ${COUNT_UP_TO} AS is_capped FROM (${retryingWork('$1')}) AS retrying`;

export const countRetrying = async (sql: Sql, projectId: string | null) =>
  (await sql.query<{ count: number; is_capped: boolean }>(COUNT, [projectId]))[0]!;
