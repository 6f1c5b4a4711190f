// Pieces of SQL that tell an endpoint's work by the name of its lane. See packages/endpoints/src/rules/endpoints/lane.ts.
import { ENDPOINT_LANE } from '../../rules/endpoints/lane.ts';

export const isEndpointLane = (name: string) => `starts_with(${name}, '${ENDPOINT_LANE}')`;
export const endpointIdIn = (name: string) => `substr(${name}, ${ENDPOINT_LANE.length + 1})`;
export const laneNameOf = (endpointId: string) => `'${ENDPOINT_LANE}' || ${endpointId}`;

/**
 * For a row of the view `delivery`: its endpoint's URL at its last attempt, or now if it is unfinished. It is null if the
 * endpoint had never moved by then, so the URL in the record still holds.
 */
export const ENDPOINT_URL = `CASE WHEN ${isEndpointLane('queue')} THEN (
  SELECT move.url FROM endpoint_move move WHERE move.endpoint_id = ${endpointIdIn('queue')}
    AND (finished_at IS NULL OR move.moved_at <= coalesce(last_started_at, finished_at))
  ORDER BY move.moved_at DESC LIMIT 1) END`;
