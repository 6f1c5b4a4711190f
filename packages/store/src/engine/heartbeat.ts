import { prepared, type Sql, toMs } from '../db/sql.ts';

/** A deliverer that has been silent this long is dead, and its claims are rescued. */
export const HEARTBEAT_TIMEOUT_MS = 8000;

/** For showing a row of `deliverer`. A rescue does not rely on it, since the database's clock may step. */
export const IS_LIVE = `abs(${toMs('now() - heartbeat_at')}) < ${HEARTBEAT_TIMEOUT_MS}`;
/** A deliverer that died is shown as dead for this long. */
export const IS_REMEMBERED = `heartbeat_at > now() - interval '15 minutes'`;

export interface Heartbeat {
  id: string;
  host: string;
  pid: number;
  slots: number;
  in_flight: number;
}

/** A deliverer's latest heartbeat. */
export interface Beat {
  id: string;
  at: number;
}

const BEAT = prepared(
  'heartbeat',
  `WITH own AS (
    INSERT INTO deliverer (id, host, pid, slots, in_flight, heartbeat_at) VALUES ($1, $2, $3, $4, $5, statement_timestamp())
    ON CONFLICT (id) DO UPDATE SET in_flight = excluded.in_flight, heartbeat_at = excluded.heartbeat_at
  )
  SELECT id, ${toMs('heartbeat_at')} AS at FROM deliverer WHERE id <> $1`,
);

/** Writes this deliverer's heartbeat, and gives those of the others. */
export const beat = (sql: Sql, { id, host, pid, slots, in_flight }: Heartbeat) =>
  sql.query<Beat>(BEAT, [id, host, pid, slots, in_flight]);

export async function signOff(sql: Sql, id: string): Promise<void> {
  await sql.query('DELETE FROM deliverer WHERE id = $1', [id]);
}

/** Removes those of these dead deliverers that need no longer be shown. */
export async function forgetDeliverers(sql: Sql, dead: Beat[]): Promise<void> {
  await sql.query(`DELETE FROM deliverer WHERE id = ANY ($1) AND NOT ${IS_REMEMBERED}`, [dead.map(({ id }) => id)]);
}
