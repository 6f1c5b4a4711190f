import type { Erased } from '@sendwell/core/delivery/policy';
import type { Sql } from '@sendwell/store/db/sql';

const DELETE_UNUSED = `
  DELETE FROM event WHERE project_id = $1 AND id = ANY ($2)
    AND (SELECT true FROM record WHERE event_id = event.id LIMIT 1) IS NULL`;

/** An event goes with the last of its deliveries, since it holds their body. */
export async function eraseUnusedEvents(sql: Sql, erased: Erased[]): Promise<void> {
  const ids = erased.flatMap(({ event_id }) => event_id ?? []);
  if (ids.length > 0) await sql.query(DELETE_UNUSED, [erased[0]!.project_id, ids]);
}
