import type { Waiting } from '@sendwell/core/delivery/waiting';

const SOON = 'It is about to be sent';
const EARLIER = 'An earlier event goes first';
const PACED = 'Events go to this endpoint at a limited pace, and its turn has not come yet';

/** A tenant knows nothing of queues or deliverers. */
const MESSAGES: Record<Waiting['reason'], string> = {
  scheduled: 'Its time has not come yet',
  retry: 'An attempt failed, and the next is not due yet',
  queue_paused: 'This endpoint is paused',
  endpoint_paused: 'This endpoint is paused',
  no_token: 'Your OAuth2 server gives no token',
  destination_held:
    'This endpoint keeps failing, so its events wait. One is tried now and then, and all follow once it works',
  retry_after: 'This endpoint answered 429 and asked for a break',
  concurrency_key: EARLIER,
  ordered: EARLIER,
  parallelism: PACED,
  rate: PACED,
  no_deliverer: SOON,
  backlog: SOON,
};

export const waitingForTenant = (waiting: Waiting | null) =>
  waiting && { message: MESSAGES[waiting.reason], until: waiting.until };
