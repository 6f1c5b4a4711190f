import { inParallel } from './client.ts';
import type { Cluster } from './harness.ts';
import { startSink } from './sink.ts';
import { now } from './time.ts';

/** JSON of about this many bytes, shaped like an event and not like one long string. */
export function eventOf(bytes: number): object {
  const line = (index: number) => ({
    sku: `SKU-${index * 7919}`,
    title: 'Déjà vu "deluxe" edition',
    quantity: index % 9,
    price: 19.99 + index,
  });
  const lines: object[] = [];
  for (let size = 60; size + 110 < bytes; size += Buffer.byteLength(JSON.stringify(lines.at(-1))) + 1)
    lines.push(line(lines.length));
  return { type: 'order.paid', customer: 'cus_4f9a1c', lines };
}

/** Deliveries a second, from the first call to the last arrival. */
export async function rateOf(
  count: number,
  send: () => Promise<unknown>,
  received: () => Promise<number>,
): Promise<number> {
  const began = now();
  await send();
  return (count / ((await received()) - began)) * 1000;
}

export async function batchRate(
  { client }: Cluster,
  count: number,
  extra: (index: number) => object = () => ({}),
): Promise<number> {
  const [sink, body] = [await startSink(), eventOf(500)];
  const send = () => client.sendAll(count, (index) => ({ url: `${sink.url}/${index}`, body, ...extra(index) }));
  return rateOf(count, send, () => sink.received(count)).finally(sink.close);
}

export async function singleRate(
  { client }: Cluster,
  count: number,
  bytes = 500,
  headers?: (index: number) => Record<string, string>,
): Promise<number> {
  const [sink, body] = [await startSink(), JSON.stringify(eventOf(bytes))];
  async function create(index: number): Promise<void> {
    const { status, text } = await client.raw(
      'POST',
      '/v1/requests',
      `{"url":"${sink.url}/${index}","body":${body}}`,
      headers?.(index),
    );
    if (status !== 201) throw new Error(`A create answered ${status}: ${text}`);
  }
  return rateOf(
    count,
    () => inParallel(64, count, create),
    () => sink.received(count),
  ).finally(sink.close);
}

/** Lets the JavaScript engine and the connection pools settle, as in a server that has been up a while. */
export async function warmUp(cluster: Cluster): Promise<void> {
  await singleRate(cluster, 3000);
  await batchRate(cluster, 3000);
}
