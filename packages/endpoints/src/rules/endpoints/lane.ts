// An endpoint's work has a lane of its own. The same name serves as that lane's queue and as its origin, so the endpoint
// has its own limits and its own circuit breaker, and a change of its URL touches no waiting row.

export const ENDPOINT_LANE = 'endpoint/';

export const laneOfEndpoint = (endpointId: string) => ENDPOINT_LANE + endpointId;

/** The id of the endpoint that a queue or an origin stands for, if any. */
export const endpointOfLane = (name: string) =>
  name.startsWith(ENDPOINT_LANE) ? name.slice(ENDPOINT_LANE.length) : null;
