import type { Parent } from '@sendwell/core/jobs/spec';
import type { Sql } from '../db/sql.ts';

export interface EnqueueLookUp {
  projectId: string;
  parentId: string | undefined;
}

export interface EnqueueFacts {
  /** Of the project, which tells whether a cached catalogue is current. */
  revision: number;
  parent: Parent | null;
}

// Only jobs have an original_request_id.
const LOOK_UP = `SELECT coalesce((SELECT revision FROM project WHERE id = wanted.project_id), 0) AS revision, (
    SELECT to_json(parent) FROM (
      SELECT id, project_id, operation_id, original_request_id, details FROM record WHERE id = wanted.parent_id OFFSET 0
    ) AS parent WHERE project_id = wanted.project_id AND original_request_id IS NOT NULL
  ) AS parent
  FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted(project_id, parent_id, number) ORDER BY number`;

/** What each of these enqueues must know before its row can be built, in their order. */
export const lookUpForEnqueue = (sql: Sql, wanted: EnqueueLookUp[]) =>
  sql.query<EnqueueFacts>(LOOK_UP, [wanted.map((each) => each.projectId), wanted.map((each) => each.parentId)]);
