import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import { idFloor } from '@sendwell/core/ids';
import type { Idempotency } from '../db/idempotency.ts';
import { type Database, type Sql, toMs } from '../db/sql.ts';
import { listAcrossKinds } from '../lists/across-kinds.ts';
import type { Selection } from '../lists/listing.ts';

/** How far a bulk call has come. It commits with each step, under the call's idempotency key. */
export interface Progress {
  began_at: number;
  /** The newest delivery when the call began. Later ones, including its own replays, are left out. */
  last_id: string;
  /** The last delivery that it has dealt with. */
  cursor?: string;
  count: number;
  /** How many matched but needed nothing done. */
  skipped?: number;
  /** When the next paced replay is due. */
  next_at?: number;
}

export async function beginProgress(sql: Database, kinds: Kind[], visible: Omit<Selection, 'kind'>): Promise<Progress> {
  const [newest] = await listAcrossKinds(sql, { ...visible, kinds, limit: 1 });
  const [time] = await sql.query<{ now: number }>(`SELECT ${toMs('clock_timestamp()')} AS now`);
  return { began_at: Math.ceil(time!.now), last_id: newest?.id ?? idFloor(ID_PREFIX[kinds[0]!], 0), count: 0 };
}

export async function findProgress(sql: Sql, { owner, key_hash }: Idempotency): Promise<Progress | undefined> {
  const text = 'SELECT progress FROM idempotency_record WHERE owner = $1 AND key_hash = $2';
  return (await sql.query<{ progress: Progress | null }>(text, [owner, key_hash]))[0]?.progress ?? undefined;
}
