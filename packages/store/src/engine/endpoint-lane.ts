// An endpoint's work has a lane of its own, whose name is both its queue and its origin. So the endpoint has its own
// limits and its own circuit breaker, and a change of its URL touches no waiting row.

/** The SQL function `endpoint_of` relies on it too. */
const PREFIX = 'endpoint/';

export const laneOfEndpoint = (endpointId: string) => PREFIX + endpointId;

/** `laneOfEndpoint` in SQL. */
export const laneNameOf = (endpointId: string) => `'${PREFIX}' || ${endpointId}`;

/** The id of the endpoint that a queue or an origin stands for, if any. */
export const endpointOfLane = (name: string) => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : null);
