// Sends single requests to a healthy host of its own until told to stop. It is a process apart, so that the load's
// generator and receivers add nothing to what it measures.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../client.ts';
import { startSink } from '../sink.ts';
import { now } from '../time.ts';

const PROBE_GAP_MS = 20;
const WARM_UP_PROBES = 50;

const client = new Client(process.env.SENDWELL_URL!, process.env.SENDWELL_API_KEY!);
const sink = await startSink();
const sentAt: number[] = [];
const calls: Promise<unknown>[] = [];
const state = { running: true };
process.once('message', () => (state.running = false));

while (state.running) {
  calls.push(client.call('POST', '/v1/requests', { url: `${sink.url}/${sentAt.push(now()) - 1}` }));
  await sleep(PROBE_GAP_MS);
  if (sentAt.length === WARM_UP_PROBES) process.send!('warm');
}
await Promise.all(calls);
await sink.received(sentAt.length);
const delays = sentAt.map((at, index) => sink.arrivals.get(`/${index}`)! - at);
process.send!(delays.slice(WARM_UP_PROBES), () => process.exit());
