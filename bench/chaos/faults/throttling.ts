import { submitUntilAccepted, itemFor } from '../calls.ts';
import { startReceiver } from '../receiver.ts';
import type { Rig } from '../rig.ts';
import { demand, type Fault, within } from './fault.ts';

const REQUESTS = 400;
const ALLOWED_PER_SECOND = 100;
const OUTAGE_MS = 4000;

/** Sends a backlog to a host of its own. All must be delivered, and the host must not have to refuse too many calls. */
async function sendBacklog(rig: Rig, fields: object, maxRefused: number, refuse: () => number | undefined) {
  let refused = 0;
  const host = await startReceiver(rig.ledger, () => {
    const status = refuse();
    if (status) refused++;
    return status;
  });
  try {
    const items = Array.from({ length: REQUESTS }, () => itemFor(rig, {}, { url: host.url, ...fields }));
    await submitUntilAccepted(rig, 0, items);
    const took = await within(30_000, 'the backlog is delivered', () => items.every(({ entry }) => entry.delivered));
    demand(refused > 0 && refused <= maxRefused, `The host refused ${refused} calls for ${REQUESTS} requests`);
    // The last answers are still on their way, and to cut them off would be a reason for a repeat.
    const unfinished = () => rig.db.query('SELECT FROM work WHERE origin = $1 LIMIT 1', [new URL(host.url).origin]);
    await within(5000, 'the results are written', async () => (await unfinished()).length === 0);
    return `${REQUESTS} delivered in ${took}, with ${refused} calls refused`;
  } finally {
    host.close();
  }
}

/** It answers 429 beyond its rate, and gives no `Retry-After`. */
export const rateLimitedHost: Fault = {
  seconds: 6,
  run(rig) {
    let window = { endsAt: 0, calls: 0 };
    return sendBacklog(rig, { max_attempts: 10, backoff: { initial_ms: 200, max_ms: 1000 } }, 2 * REQUESTS, () => {
      if (Date.now() >= window.endsAt) window = { endsAt: Date.now() + 1000, calls: 0 };
      return ++window.calls > ALLOWED_PER_SECOND ? 429 : undefined;
    });
  },
};

/** It answers 503 for far longer than a request's attempts would last. */
export const unavailableHost: Fault = {
  seconds: 6,
  run(rig) {
    const endsAt = Date.now() + OUTAGE_MS;
    const fields = { max_attempts: 3, backoff: { initial_ms: 100, max_ms: 200 } };
    return sendBacklog(rig, fields, REQUESTS / 2, () => (Date.now() < endsAt ? 503 : undefined));
  },
};
