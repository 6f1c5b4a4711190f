// Payloads are sealed and nothing readable is indexed, so a search opens them one after the other.
import { MIB } from '@sendwell/core/bytes';
import type { Sql } from '@sendwell/store/db/sql';

/** The most that one read holds, unless a single payload is larger. */
export const BYTES_PER_READ = 2 * MIB;

const PAYLOADS = `
  SELECT id, octet_length(payload) AS bytes, CASE WHEN octet_length(payload) <= $3 THEN payload END AS payload FROM (
    SELECT *, sum(octet_length(payload)) OVER (ORDER BY number) - octet_length(payload) AS before
    FROM unnest($2::text[]) WITH ORDINALITY AS wanted(id, number)
    LEFT JOIN LATERAL (SELECT payload FROM event WHERE project_id = $1 AND id = wanted.id LIMIT 1) AS found ON true
  ) AS sized WHERE coalesce(before, 0) < ${BYTES_PER_READ} ORDER BY number`;

/** The sealed payloads of the first of these events, in order. One that is larger than `maxBytes` has only its size, and one that has just been deleted has neither. */
export const readFirstPayloads = (sql: Sql, projectId: string, ids: string[], maxBytes: number) =>
  sql.query<{ id: string; bytes: number | null; payload: Buffer | null }>(PAYLOADS, [projectId, ids, maxBytes]);

/** The event that a delivery is of. */
export const eventOfDelivery = async (sql: Sql, projectId: string, id: string) =>
  (
    await sql.query<{ event_id: string | null }>(
      `SELECT event_id FROM record WHERE id = $2 AND project_id || '' = $1`,
      [projectId, id],
    )
  )[0]?.event_id;
