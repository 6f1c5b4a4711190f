import type { Directory } from '@sendwell/core/requests/directory';
import { endpointOfLane, laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { type Labelled, labelOf } from '../../rules/endpoints/label.ts';

const LABELLED = 'SELECT id, tenant, key, name, url FROM endpoint WHERE id = ANY ($1)';

export const readLabels: Directory['labels'] = async (sql, origins) => {
  const ids = origins.flatMap((origin) => endpointOfLane(origin) ?? []);
  const rows = ids.length > 0 ? await sql.query<Labelled>(LABELLED, [ids]) : [];
  const labels = new Map(rows.map((row) => [laneOfEndpoint(row.id), labelOf(row)]));
  return (origin) => labels.get(origin);
};
