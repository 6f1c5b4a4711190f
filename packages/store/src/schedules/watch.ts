import { prepared, type Sql, toMs } from '../sql.ts';

// Deliverers report every second. A gap of over 3 seconds is an outage, which leaves a lone deliverer time to restart.
const WATCH = prepared(
  'watch-schedules',
  `INSERT INTO schedule_watch AS watch (up_since, seen_at) VALUES (statement_timestamp(), statement_timestamp())
   ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, up_since =
     CASE WHEN watch.seen_at < excluded.seen_at - interval '3 seconds' THEN excluded.up_since ELSE watch.up_since END
   RETURNING floor(${toMs('up_since')}) AS up_since`,
);

/** Notes that a deliverer is watching the schedules, and gives the end of the last outage, in which none was. */
export async function reportWatching(sql: Sql): Promise<number> {
  const [row] = await sql.query<{ up_since: number }>(WATCH);
  return row!.up_since;
}
