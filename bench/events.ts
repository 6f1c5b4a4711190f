import { type Client, inParallel } from './client.ts';
import { eventOf, rateOf } from './load.ts';
import type { Sink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const data = eventOf(500);

export const createEndpoint = (client: Client, input: object) =>
  client.call<{ id: string }>('POST', '/v1/endpoints', input);

/** Publishes `count` events of 500 bytes, `size` in each call. */
export function publishAll(client: Client, count: number, size: number, tenantOf: (index: number) => string | null) {
  const event = (index: number) => ({ type: 'order.paid', data, tenant: tenantOf(index) });
  return inParallel(size > 1 ? 4 : 64, Math.ceil(count / size), (call) =>
    size > 1
      ? client.call('POST', '/v1/events/batch', {
          events: Array.from({ length: size }, (_, at) => event(call * size + at)),
        })
      : client.call('POST', '/v1/events', event(call)),
  );
}

/** Deliveries a second, from the start of `send` until `count` more have arrived. */
export function arrivalRate(sink: Sink, count: number, send: () => Promise<unknown>): Promise<number> {
  const before = sink.answered;
  const received = () =>
    waitUntil(
      () => sink.answered - before >= count,
      600,
      () => `${sink.answered - before} of ${count} arrived`,
    ).then(now);
  return rateOf(count, send, received);
}
