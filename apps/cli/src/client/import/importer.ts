import { parseRelayedJson } from '@sendwell/core/json';
import { HOUR, iso } from '@sendwell/core/time';
import { type RequestInput, type Sendwell, SendwellError, ValidationError } from '@sendwell/sdk/index';
import { CommandError, EXIT, problemsOf } from '../failure.ts';
import { plural } from '../output.ts';
import { batchesOf, type Entry } from './batches.ts';
import type { Journal, Pending } from './journal.ts';
import type { Line } from './lines.ts';

/** The server keeps an idempotency key for at least 24 hours. */
const KEY_LIFETIME_MS = 23 * HOUR;

/** These errors come after the server has looked up the idempotency key, so none of the batch is stored. */
const NOTHING_STORED = ['validation_error', 'conflict', 'payload_too_large', 'plan_limit_exceeded'];

export type InDoubt = 'send' | 'skip';

export interface Tally {
  accepted: number;
  /** Sent by an earlier run. */
  skipped: number;
  rejected: number;
}

/** Sends the lines that the journal does not know, one batch at a time and in order. */
export class Importer {
  readonly tally: Tally = { accepted: 0, skipped: 0, rejected: 0 };
  readonly #client: Sendwell;
  readonly #journal: Journal;
  readonly #onProblem: (line: number, problem: string) => void;

  constructor(client: Sendwell, journal: Journal, onProblem: (line: number, problem: string) => void) {
    this.#client = client;
    this.#journal = journal;
    this.#onProblem = onProblem;
  }

  async run(lines: AsyncIterable<Line>, inDoubt: InDoubt | undefined): Promise<void> {
    const pending = await this.#journal.load();
    if (pending) await this.#repeatPending(pending, inDoubt);
    const wasSent = (identity: string) => {
      if (!this.#journal.crossOff(identity)) return false;
      this.tally.skipped++;
      return true;
    };
    const reject = (line: number, problem: string) => this.#reject(line, problem);
    for await (const batch of batchesOf(lines, { wasSent, reject })) await this.#send(batch);
  }

  #reject(line: number, problem: string): void {
    this.tally.rejected++;
    this.#onProblem(line, problem);
  }

  /** Returns the error if the batch was rejected. After any other error the batch stays pending. */
  async #post({ key }: Pending, requests: unknown[]): Promise<SendwellError | undefined> {
    try {
      await this.#client.requests.createBatch(requests as RequestInput[], { idempotencyKey: key });
      return undefined;
    } catch (error) {
      if (!(error instanceof SendwellError && NOTHING_STORED.includes(error.code))) throw error;
      await this.#journal.clearPending();
      return error;
    }
  }

  /** Repeats the call to which an earlier run got no response. */
  async #repeatPending(pending: Pending, inDoubt: InDoubt | undefined): Promise<void> {
    const { lines, sentAt } = pending;
    const isExpired = Date.now() - sentAt > KEY_LIFETIME_MS;
    if (isExpired && !inDoubt) {
      throw new CommandError(
        `A run was cut short at ${iso(sentAt)} while sending ${plural(lines.length, 'request')}, too long ago to ask ` +
          `whether they arrived. Look for them with "sendwell requests list --created-after ${iso(sentAt)}", ` +
          'and then give --in-doubt skip if they are there, or --in-doubt send if not',
        EXIT.conflict,
      );
    }
    const { requests } = parseRelayedJson(`{"requests":${pending.requests}}`, Infinity) as { requests: unknown[] };
    const rejection = isExpired && inDoubt === 'skip' ? undefined : await this.#post(pending, requests);
    if (!rejection) await this.#journal.acceptEarlier(pending);
  }

  async #send(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const pending = await this.#journal.begin(entries);
    const rejection = await this.#post(
      pending,
      entries.map((entry) => entry.request),
    );
    if (!rejection) {
      await this.#journal.accept(pending);
      this.tally.accepted += entries.length;
      return;
    }
    const problems = problemsByIndex(rejection);
    const valid = entries.filter((_, index) => !problems.has(index));
    if (valid.length < entries.length) {
      entries.forEach(({ line }, index) => problems.has(index) && this.#reject(line, problems.get(index)!.join('; ')));
      return this.#send(valid);
    }
    if (entries.length > 1) {
      // The error names no line, so the batch is halved until the bad line is found.
      await this.#send(entries.slice(0, entries.length >> 1));
      return this.#send(entries.slice(entries.length >> 1));
    }
    if (rejection.code === 'plan_limit_exceeded') throw rejection;
    this.#reject(entries[0]!.line, rejection.message);
  }
}

function problemsByIndex(rejection: SendwellError): Map<number, string[]> {
  const byIndex = new Map<number, string[]>();
  for (const [path, problem] of rejection instanceof ValidationError ? problemsOf(rejection) : []) {
    const [, index, field] = /^requests\.(\d+)\.(.*)$/s.exec(path) ?? [];
    if (index) byIndex.set(Number(index), [...(byIndex.get(Number(index)) ?? []), `${field}: ${problem}`]);
  }
  return byIndex;
}
