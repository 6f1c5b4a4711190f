import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client.ts';
import { now, startSink } from '../sink.ts';

const PROBE_GAP_MS = 20;
const WARM_UP_PROBES = 50;

export const scaled = (count: number, scale: number) => Math.ceil(count * scale);

export const figure = (count: number) => count.toLocaleString('en-US');

/** Sends single requests to a healthy host while `task` runs. Gives each one's time from the call's start to its arrival. */
export async function delaysDuring(client: Client, task: () => Promise<unknown>): Promise<number[]> {
  const sink = await startSink();
  const sentAt: number[] = [];
  const calls: Promise<unknown>[] = [];
  async function probe() {
    calls.push(client.call('POST', '/v1/requests', { url: `${sink.url}/${sentAt.push(now()) - 1}` }));
    await sleep(PROBE_GAP_MS);
  }
  while (sentAt.length < WARM_UP_PROBES) await probe();
  const state = { running: true };
  const working = task().finally(() => (state.running = false));
  while (state.running) await probe();
  await Promise.all([working, ...calls]);
  await sink.received(sentAt.length);
  sink.close();
  return sentAt.map((at, index) => sink.arrivals.get(`/${index}`)! - at).slice(WARM_UP_PROBES);
}

/** Answers after a while, and notes the most that were waiting at once. */
export function slowResponder(delayMs: number) {
  let waiting = 0;
  const responder = {
    peak: 0,
    respond: (_req: unknown, res: ServerResponse) => {
      responder.peak = Math.max(responder.peak, ++waiting);
      setTimeout(() => {
        waiting--;
        res.end();
      }, delayMs);
    },
  };
  return responder;
}

export const startSinks = (count: number, respond: (req: unknown, res: ServerResponse) => void) =>
  Promise.all(Array.from({ length: count }, (_, index) => startSink({ host: `127.0.1.${index + 1}`, respond })));
