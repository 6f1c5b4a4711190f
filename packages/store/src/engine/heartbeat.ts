import { prepared, type Sql } from '../sql.ts';

/** A deliverer that has been silent this long is dead, and its claims are rescued. */
export const HEARTBEAT_TIMEOUT_MS = 8000;

export interface Pulse {
  id: string;
  host: string;
  pid: number;
  slots: number;
  in_flight: number;
}

const BEAT = prepared(
  'heartbeat',
  `INSERT INTO deliverer (id, host, pid, slots, in_flight, heartbeat_at) VALUES ($1, $2, $3, $4, $5, statement_timestamp())
  ON CONFLICT (id) DO UPDATE SET in_flight = excluded.in_flight, heartbeat_at = excluded.heartbeat_at`,
);

export async function beat(sql: Sql, { id, host, pid, slots, in_flight }: Pulse): Promise<void> {
  await sql.query(BEAT, [id, host, pid, slots, in_flight]);
}

export async function signOff(sql: Sql, id: string): Promise<void> {
  await sql.query('DELETE FROM deliverer WHERE id = $1', [id]);
}
