import { prepared, type Sql } from '@sendwell/store/db/sql';
import { EVENT_RESULTS, type EventResult } from '../../rules/events/schemas.ts';

const rank = (result: EventResult) => EVENT_RESULTS.indexOf(result);

// For each endpoint the best of its deliveries counts, and for the event the worst of its endpoints.
const RESULTS = prepared(
  'event-results',
  `SELECT wanted AS id, (
     SELECT min(best) FROM (
       SELECT max(CASE status WHEN 'failed' THEN ${rank('failed')} WHEN 'cancelled' THEN ${rank('cancelled')}
         WHEN 'succeeded' THEN ${rank('succeeded')} ELSE ${rank('pending')} END) AS best
       FROM delivery WHERE event_id = wanted GROUP BY queue) AS endpoints
   ) AS rank FROM unnest($1::text[]) AS wanted`,
);

/** How each event has fared. One without deliveries has no result. */
export async function readResults(sql: Sql, ids: string[]): Promise<Map<string, EventResult | null>> {
  const rows = ids.length > 0 ? await sql.query<{ id: string; rank: number | null }>(RESULTS, [ids]) : [];
  return new Map(rows.map(({ id, rank }) => [id, rank === null ? null : EVENT_RESULTS[rank]!]));
}
