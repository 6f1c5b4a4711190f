import { inAnyCase } from '../db/any-case.ts';
import type { Sql } from '../db/sql.ts';
import type { ProjectRow } from './projects.ts';

/** Newest first. Ids are matched whole, because a short text would be part of many. */
export const searchProjects = (sql: Sql, text: string, cursor: string | undefined, limit: number) =>
  sql.query<ProjectRow>(
    `SELECT * FROM project WHERE deleted_at IS NULL AND (name ~ $1 OR id = $2) AND ($3::text IS NULL OR id < $3)
     ORDER BY id DESC LIMIT $4`,
    [inAnyCase(text), text, cursor, limit],
  );
