// Sends single requests or events to a healthy host of its own until told to stop. It is a process apart, so that the
// load's generator and receivers add nothing to what it measures.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../client.ts';
import { eventOf } from '../load.ts';
import { startSink } from '../sink.ts';
import { now, waitUntil } from '../time.ts';
import type { Probe } from './measure.ts';

const WARM_UP_MS = 1000;

const { tenant, bytes, gapMs = 20 } = JSON.parse(process.argv[2]!) as Probe;
const client = new Client(process.env.SENDWELL_URL!, process.env.SENDWELL_API_KEY!);
const arrivals = new Map<unknown, number>();
const sink = await startSink({
  respond({ headers }, res) {
    const id = headers['sendwell-event-id'] ?? headers['sendwell-request-id'];
    if (!arrivals.has(id)) arrivals.set(id, now());
    res.end();
  },
});
if (tenant) await client.call('POST', '/v1/endpoints', { tenant, url: sink.url, event_types: ['*'] });
const body = bytes === undefined ? undefined : eventOf(bytes);
const [path, json] = tenant
  ? ['/v1/events', JSON.stringify({ type: 'order.paid', tenant, data: body ?? {} })]
  : ['/v1/requests', JSON.stringify({ url: sink.url, body })];

/** A call that is refused for now is made again, and its time still counts from the first. */
async function probe(sentAt = now()): Promise<{ id: string; sentAt: number }> {
  const { status, text } = await client.raw('POST', path, json);
  if (status === 429 || status === 503) return sleep(100).then(() => probe(sentAt));
  if (status >= 300) throw new Error(`${path} answered ${status}: ${text}`);
  return { id: (JSON.parse(text) as { data: { id: string } }).data.id, sentAt };
}

const calls: ReturnType<typeof probe>[] = [];
const state = { running: true, measuredFrom: Infinity };
process.on('message', (message) => (message === 'measure' ? (state.measuredFrom = now()) : (state.running = false)));

while (state.running) {
  calls.push(probe());
  await sleep(gapMs);
  if (calls.length === Math.ceil(WARM_UP_MS / gapMs)) process.send!('warm');
}
const sent = await Promise.all(calls);
await waitUntil(
  () => arrivals.size >= sent.length,
  180,
  () => `${arrivals.size} of ${sent.length} arrived`,
);
const measured = sent.filter(({ sentAt }) => sentAt >= state.measuredFrom);
process.send!(
  measured.map(({ id, sentAt }) => arrivals.get(id)! - sentAt),
  () => process.exit(),
);
