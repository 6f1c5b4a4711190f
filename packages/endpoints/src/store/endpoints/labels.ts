import type { Sql } from '@sendwell/store/db/sql';
import { type Labelled, labelOf } from '../../rules/endpoints/label.ts';

const LABELLED = 'SELECT id, tenant, key, name, url FROM endpoint WHERE id = ANY ($1)';

/** Gives a function that names each of these endpoints. Null stands for a destination that is no endpoint. */
export async function readEndpointLabels(sql: Sql, given: (string | null)[]) {
  const ids = given.filter((id) => id !== null);
  const rows = ids.length > 0 ? await sql.query<Labelled>(LABELLED, [ids]) : [];
  const labels = new Map(rows.map((row) => [row.id, labelOf(row)]));
  return (id: string | null) => (id === null ? undefined : labels.get(id));
}
