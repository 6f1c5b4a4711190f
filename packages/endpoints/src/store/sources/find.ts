import { isId } from '@sendwell/core/ids';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import { prepared, type Sql } from '@sendwell/store/db/sql';
import { type Source, SOURCE_PREFIX } from '../../rules/sources/model.ts';

export const findSource = (prisma: OrmTransaction, project_id: string, idOrKey: string): Promise<Source | null> =>
  prisma.source.findFirst({ where: { project_id, [isId(SOURCE_PREFIX, idOrKey) ? 'id' : 'key']: idOrKey } });

/** For a filter. A name that no source has is given back, as it may be the id of a deleted one. */
export const sourceIdOf = async (prisma: OrmTransaction, project_id: string, idOrKey: string | undefined) =>
  idOrKey && ((await findSource(prisma, project_id, idOrKey))?.id ?? idOrKey);

export type CalledSource = Pick<Source, 'id' | 'project_id' | 'credentials'> & { token_hash: string };

const BY_TOKEN = prepared(
  'sources-by-token',
  `SELECT found.* FROM unnest($1::text[]) AS given, LATERAL (
     SELECT id, project_id, credentials, token_hash FROM source WHERE token_hash = given LIMIT 1
   ) AS found WHERE (SELECT deleted_at IS NULL FROM project WHERE project.id = found.project_id)`,
);

export const findByTokens = (sql: Sql, hashes: string[]) => sql.query<CalledSource>(BY_TOKEN, [hashes]);
