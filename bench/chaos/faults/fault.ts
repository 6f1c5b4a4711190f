import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { submitUntilAccepted, itemFor } from '../calls.ts';
import type { Entry } from '../ledger.ts';
import type { StartedLoad } from '../loads/load.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';

export interface Fault {
  /** About how long it takes, for pacing the load. */
  seconds: number;
  /** Throws when a requirement is not met, and otherwise says what it measured. It leaves the stores running. */
  run(rig: Rig, random: Random, loads: StartedLoad[]): Promise<string>;
}

export const inSeconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export function demand(isMet: unknown, problem: string): asserts isMet {
  if (!isMet) throw new Error(problem);
}

/** Waits for `check`, and gives the time since `since`. Throws once that is over the limit. */
export async function within(limitMs: number, what: string, check: () => unknown, since = Date.now()): Promise<string> {
  for (;;) {
    const isMet = await check();
    demand(Date.now() - since <= limitMs, `Not within ${inSeconds(limitMs)}: ${what}`);
    if (isMet) return inSeconds(Date.now() - since);
    await sleep(50);
  }
}

export const detailOf = (rig: Rig, id: string) =>
  rig.apis[0]!.client.call<{
    status: string;
    attempts: { status: string; response_status_code: number | null; error_message: string | null }[];
  }>('GET', `/v1/requests/${id}`);

/** Quick-sends an entry on a connection of its own. Tells whether it was accepted, and throws unless that or a proper 503. */
export async function quickSend(rig: Rig, api: number, entry: Entry): Promise<boolean> {
  const { statusCode, headers, body } = await request(`${rig.apis[api]!.url}/v1/send/${rig.receiver.url}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${rig.env.SENDWELL_API_KEY}`, 'sendwell-forward-x-tag': entry.tag },
    body: entry.body ?? entry.tag,
  });
  const { data } = (await body.json()) as { data: { id: string } };
  if (statusCode === 201) rig.ledger.acknowledge(entry, data.id);
  else demand(statusCode === 503 && headers['retry-after'], `Answered ${statusCode}, not 503 with Retry-After`);
  return statusCode === 201;
}

export type Witness = Awaited<ReturnType<typeof startWitness>>;

/**
 * A witness is a request whose attempt stays in flight during a fault. It has the longest timeout and a single attempt,
 * and the receiver does not answer it until told to.
 */
async function startWitness(rig: Rig) {
  const answers: ((status: number) => void)[] = [];
  const answer = () => new Promise<number>((resolve) => answers.push(resolve));
  const item = itemFor(rig, { answer }, { timeout_seconds: 900, max_attempts: 1 });
  await submitUntilAccepted(rig, 0, [item]);
  const { entry } = item;
  const id = entry.id!;
  return {
    entry,
    id,
    /** One for each arrival so far. */
    answers,
    release(): void {
      entry.answer = undefined;
      for (const give of answers) give(200);
    },
    async succeeds(limitMs: number): Promise<string> {
      const read = () => detailOf(rig, id).catch(() => undefined);
      const took = await within(
        limitMs,
        `${id} is recorded as succeeded`,
        async () => (await read())?.status === 'succeeded',
      );
      const spent = (await detailOf(rig, id)).attempts.filter(({ status }) => status !== 'interrupted');
      const statuses = spent.map((attempt) => attempt.response_status_code);
      demand(statuses.join() === '200', `${id} has attempts with ${statuses.join(', ')} on record, not one with 200`);
      return took;
    },
  };
}

/** Runs `use` once a witness's attempt is in flight. */
export async function withWitness(rig: Rig, use: (witness: Witness) => Promise<string>): Promise<string> {
  const witness = await startWitness(rig);
  try {
    await within(15_000, `${witness.id} arrives`, () => witness.answers.length > 0);
    return await use(witness);
  } finally {
    witness.release();
  }
}
