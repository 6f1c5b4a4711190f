import { MIB } from '@sendwell/core/bytes';
import { Catalogue, type CatalogueTable, NO_CATALOGUE } from '@sendwell/core/jobs/catalogue';
import { LRUCache } from 'lru-cache';
import { prepared, type Sql } from '../db/sql.ts';

export interface StoredCatalogue {
  source: string;
  compiled: string;
  updated_at: Date;
}

// The project's revision rises in the same commit, so every later claim and enqueue sees the new table.
const SAVE = `
  WITH bumped AS (UPDATE project SET revision = revision + 1 WHERE id = $1 RETURNING id)
  INSERT INTO catalogue (project_id, source, compiled, updated_at) SELECT id, $2, $3, $4 FROM bumped
  ON CONFLICT (project_id) DO UPDATE SET source = excluded.source, compiled = excluded.compiled, updated_at = excluded.updated_at`;

export async function saveCatalogue(sql: Sql, projectId: string, stored: StoredCatalogue): Promise<void> {
  await sql.query(SAVE, [projectId, stored.source, stored.compiled, stored.updated_at]);
}

export const findCatalogue = async (sql: Sql, projectId: string) =>
  (
    await sql.query<StoredCatalogue>('SELECT source, compiled, updated_at FROM catalogue WHERE project_id = $1', [
      projectId,
    ])
  )[0];

const COMPILED = 'SELECT compiled FROM catalogue WHERE project_id = $1';
const REVISION = prepared('project-revision', 'SELECT revision FROM project WHERE id = $1');

const compiled = new LRUCache<string, Catalogue, { sql: Sql; projectId: string }>({
  max: 10_000,
  maxSize: 64 * MIB,
  ignoreFetchAbort: true,
  async fetchMethod(_key, _stale, { context: { sql, projectId }, options }) {
    const [row] = await sql.query<{ compiled: string }>(COMPILED, [projectId]);
    options.size = row?.compiled.length ?? 1;
    return new Catalogue(row ? (JSON.parse(row.compiled) as CatalogueTable) : NO_CATALOGUE);
  },
});

/** Compiled catalogues, cached by their project's revision and so never stale. */
export const catalogues = {
  /** The catalogue as of this revision of the project, or a later one. */
  at: (sql: Sql, projectId: string, revision: number) =>
    compiled.forceFetch(`${projectId} ${revision}`, { context: { sql, projectId } }),

  async current(sql: Sql, projectId: string): Promise<Catalogue> {
    const [project] = await sql.query<{ revision: number }>(REVISION, [projectId]);
    return catalogues.at(sql, projectId, project?.revision ?? 0);
  },
};
