// An endpoint has missed an event if every delivery of it there has failed.
import type { Sql } from '@sendwell/store/db/sql';
import { OF_SAME_EVENT } from '@sendwell/store/deliveries/replay-sources';

/** For a failed row of `delivery`. An event is found by its first delivery, so that the missed ones come in their order. */
export const IS_FIRST_OF_MISSED = `event_id IS NOT NULL AND details ->> 'test' IS NULL AND (
  SELECT true ${OF_SAME_EVENT} AND (other.status <> 'failed' OR other.id < delivery.id) LIMIT 1) IS NULL`;

const LATEST = `
  SELECT (SELECT max(other.id || '') FROM record other WHERE other.event_id = first.event_id AND other.queue = first.queue) AS id
  FROM unnest($1::text[]) WITH ORDINALITY AS wanted(id, number),
    LATERAL (SELECT event_id, queue FROM record WHERE id = wanted.id LIMIT 1) AS first ORDER BY number`;

/** For each of these deliveries, the latest of its event to its endpoint. */
export const latestOfSameEvents = async (sql: Sql, ids: string[]) =>
  (await sql.query<{ id: string }>(LATEST, [ids])).map((row) => row.id);
