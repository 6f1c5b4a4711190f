import { laneOfEndpoint } from '@sendwell/core/requests/directory';

const PREFIX = laneOfEndpoint('');

/** The id of the endpoint that a queue or an origin stands for, if any. */
export const endpointOfLane = (name: string) => (name.startsWith(PREFIX) ? name.slice(PREFIX.length) : null);

/** `laneOfEndpoint` in SQL. */
export const laneNameOf = (endpointId: string) => `'${PREFIX}' || ${endpointId}`;
