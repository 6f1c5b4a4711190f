import { IdSource } from '@sendwell/core/ids';
import { type OrmTransaction, sqlIn } from '@sendwell/store/db/prisma';
import type { Store } from '@sendwell/store/db/store';
import { updateRows } from '@sendwell/store/db/update-rows';
import { hashToken, SOURCE_PREFIX, type SourceCredentials } from '../../rules/sources/model.ts';

const ids = new IdSource();

export interface SourceDefinition {
  /** Undefined for a new one. */
  id: string | undefined;
  key: string;
  name: string | null;
  credentials: SourceCredentials;
  from_apply?: boolean;
}

/** Call it in a transaction that `changeEndpoints` has begun. */
export async function saveSources(
  tx: OrmTransaction,
  { keyring, clock }: Store,
  project_id: string,
  sources: SourceDefinition[],
) {
  const now = new Date(clock.now());
  const added = [];
  const changed = [];
  for (const { id, key, name, credentials, from_apply } of sources) {
    const row = { key, name, credentials: keyring.sealText(JSON.stringify(credentials), project_id), updated_at: now };
    if (id) changed.push({ ...row, id });
    else
      added.push({
        ...row,
        id: ids.next(SOURCE_PREFIX, now.getTime()),
        project_id,
        token_hash: hashToken(credentials.token),
        from_apply,
        created_at: now,
      });
  }
  if (added.length > 0) await tx.source.createMany({ data: added });
  if (changed.length === 0) return;
  // Deliverers cache a source's secret with each of its endpoints.
  const where = { project_id, source_id: { in: changed.map(({ id }) => id) } };
  await tx.endpoint.updateMany({ where, data: { revision: { increment: 1 } } });
  await updateRows(sqlIn(tx), 'source', ['id'], changed);
}
