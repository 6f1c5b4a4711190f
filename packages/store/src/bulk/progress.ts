import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { idFloor } from '@sendwell/core/ids';
import type { Idempotency } from '../db/idempotency.ts';
import { type Database, type Sql, toMs } from '../db/sql.ts';
import { listDeliveries } from '../lists/list.ts';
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

export async function beginProgress(sql: Database, selection: Selection): Promise<Progress> {
  const [newest] = await listDeliveries<{ id: string }>(sql, { ...selection, limit: 1, columns: 'id' });
  const [time] = await sql.query<{ now: number }>(`SELECT ${toMs('clock_timestamp()')} AS now`);
  return { began_at: Math.ceil(time!.now), last_id: newest?.id ?? idFloor(ID_PREFIX[selection.kind], 0), count: 0 };
}

export async function findProgress(sql: Sql, { owner, key_hash }: Idempotency): Promise<Progress | undefined> {
  const text = 'SELECT progress FROM idempotency_record WHERE owner = $1 AND key_hash = $2';
  return (await sql.query<{ progress: Progress | null }>(text, [owner, key_hash]))[0]?.progress ?? undefined;
}
