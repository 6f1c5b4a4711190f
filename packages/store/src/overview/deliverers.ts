import type { Sql } from '../db/sql.ts';
import { type Heartbeat, IS_LIVE, IS_REMEMBERED } from '../engine/heartbeat.ts';

export interface DelivererHealth extends Heartbeat {
  is_live: boolean;
  started_at: Date;
  heartbeat_at: Date;
}

export const readDeliverers = (sql: Sql) =>
  sql.query<DelivererHealth>(
    `SELECT id, host, pid, slots, in_flight, started_at, heartbeat_at, ${IS_LIVE} AS is_live
     FROM deliverer WHERE ${IS_REMEMBERED} ORDER BY is_live DESC, started_at DESC LIMIT 200`,
  );
