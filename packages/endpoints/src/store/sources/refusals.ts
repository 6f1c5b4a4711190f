import { idTime } from '@sendwell/core/ids';
import { MINUTE } from '@sendwell/core/time';
import type { Database } from '@sendwell/store/db/sql';
import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import { EVENT_PREFIX } from '../../rules/events/schemas.ts';
import type { Source } from '../../rules/sources/model.ts';
import type { ENDPOINT_ALERTS } from '../alerts.ts';

/** A source refuses everything once it has refused this many in a row, and has accepted nothing for this long. */
const IN_A_ROW = 3;
const SILENCE_MS = 5 * MINUTE;

export interface Refusals {
  count: number;
  /** Of the latest. */
  reason: string;
}

const LATEST_EVENT = 'SELECT max(id) AS id FROM event WHERE project_id = $1 AND source_id = $2';

const COUNT = `
  UPDATE source SET refused_count = refused_count + $2, last_refusal = $3, last_refused_at = now(),
    refused_in_a_row = CASE WHEN last_refused_at > $4 THEN refused_in_a_row ELSE 0 END + $2
  WHERE id = $1 RETURNING key, refused_in_a_row`;

export const noteRefusals = (
  db: Database,
  { id, project_id }: Pick<Source, 'id' | 'project_id'>,
  { count, reason }: Refusals,
  now: number,
) =>
  db.transaction(async (sql) => {
    const [latest] = await sql.query<{ id: string | null }>(LATEST_EVENT, [project_id, id]);
    const acceptedAt = (latest!.id && idTime(EVENT_PREFIX, latest!.id)) || 0;
    const values = [id, count, reason, new Date(acceptedAt)];
    const [source] = await sql.query<{ key: string; refused_in_a_row: number }>(COUNT, values);
    if (!source || source.refused_in_a_row < IN_A_ROW || now - acceptedAt < SILENCE_MS) return;
    const facts = { source_id: id, key: source.key, refused: source.refused_in_a_row, reason };
    await raiseAlerts<typeof ENDPOINT_ALERTS>(sql, [{ project_id, type: 'source.refusing', subject: id, facts }]);
  });
