import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Client } from '../client.ts';
import { startSink } from '../sink.ts';

export interface Probe {
  /** Publishes events to an endpoint of this tenant, in place of plain requests. */
  tenant?: string;
  bytes?: number;
  gapMs?: number;
}

/** Sends single requests to a healthy host while `task` runs. Gives each one's time from the call's start to its arrival. */
export async function delaysDuring(client: Client, task: () => Promise<unknown>, probe: Probe = {}): Promise<number[]> {
  const env = { ...process.env, SENDWELL_URL: client.origin, SENDWELL_API_KEY: client.token };
  const prober = fork(new URL('prober.ts', import.meta.url), [JSON.stringify(probe)], { env });
  try {
    await once(prober, 'message', { signal: AbortSignal.timeout(30_000) });
    prober.send('measure');
    await task();
    prober.send('stop');
    return (await once(prober, 'message', { signal: AbortSignal.timeout(200_000) }))[0] as number[];
  } finally {
    prober.kill();
  }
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
