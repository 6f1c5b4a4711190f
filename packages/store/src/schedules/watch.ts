import { prepared, type Sql, toMs } from '../db/sql.ts';
import { PLANNED_AHEAD } from './rewind.ts';

// Deliverers report every second. A gap of over 3 seconds is an outage, which leaves a lone deliverer time to restart.
// When the clock has gone back, the last outage must not end in the future, or every run would count as missed.
const WATCH = prepared(
  'watch-schedules',
  `INSERT INTO schedule_watch AS watch (up_since, seen_at) VALUES (statement_timestamp(), statement_timestamp())
   ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, up_since = CASE
     WHEN watch.seen_at < excluded.seen_at - interval '3 seconds' THEN excluded.up_since ELSE least(watch.up_since, excluded.up_since) END
   RETURNING floor(${toMs('up_since')}) AS up_since,
     (SELECT true FROM schedule WHERE ${PLANNED_AHEAD} ORDER BY planned_at LIMIT 1) IS TRUE AS any_ahead`,
);

interface Watched {
  /** The end of the last outage, in which no deliverer was watching. */
  up_since: number;
  /** Whether a schedule has to be rewound. */
  any_ahead: boolean;
}

/** Notes that a deliverer is watching the schedules. */
export const reportWatching = async (sql: Sql) => (await sql.query<Watched>(WATCH))[0]!;
