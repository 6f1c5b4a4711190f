import { encodeJson } from './json.ts';
import type { EventInput } from './types/events.ts';
import type { RequestInput } from './types/requests.ts';

export const DEFAULT_OUTBOX_TABLE = 'sendwell_outbox';

/** What a row's payload is, and so which route the relay sends it to. */
export type OutboxKind = 'request' | 'event';

/** Runs one statement. Its values are all text, and stand for `$1`, `$2` and so on. */
export type RunSql = (text: string, values: string[]) => PromiseLike<unknown>;

/** A pg client after `BEGIN`, the client of a Prisma `$transaction`, or a function that runs SQL in your transaction. */
export type OutboxTransaction =
  | { query(text: string, values: string[]): PromiseLike<unknown> }
  | { $executeRawUnsafe(text: string, ...values: string[]): PromiseLike<unknown> }
  | RunSql;

export interface OutboxOptions {
  /** A name, or `schema.name`. Default `sendwell_outbox`. */
  table?: string | undefined;
}

export function quoteTable(table: string): string {
  if (!/^(\w{1,63}\.)?\w{1,63}$/.test(table)) {
    throw new TypeError('The outbox table must be a name or schema.name, made of letters, digits and underscores');
  }
  return table.replace(/\w+/g, '"$&"');
}

/**
 * The one statement that creates the outbox table, for your migrations.
 *
 * The payload is text because jsonb would reorder its keys. The unique constraint is the index through which the relay
 * passes over refused rows.
 */
export const outboxTableSql = ({ table = DEFAULT_OUTBOX_TABLE }: OutboxOptions = {}): string =>
  `CREATE TABLE IF NOT EXISTS ${quoteTable(table)} (
  id bigserial PRIMARY KEY,
  kind text NOT NULL DEFAULT 'request',
  payload text NOT NULL,
  idempotency_key uuid NOT NULL DEFAULT gen_random_uuid(),
  created_at timestamptz NOT NULL DEFAULT now(),
  first_sent_at timestamptz,
  refused_at timestamptz,
  refusal text,
  UNIQUE (refused_at, id)
)`;

/** A pool would commit the row by itself, and it would be sent even if the caller's transaction rolled back. */
function runnerOf(transaction: OutboxTransaction): RunSql {
  if (typeof transaction === 'function') return transaction;
  if (transaction && '$executeRawUnsafe' in transaction) {
    if ((transaction as { $connect?: unknown }).$connect) {
      throw new TypeError('Give the outbox the client that prisma.$transaction passes to its callback');
    }
    return (text, values) => transaction.$executeRawUnsafe(text, ...values);
  }
  if (typeof transaction?.query !== 'function') {
    throw new TypeError('Give the outbox a pg client, a Prisma transaction, or a function that runs SQL');
  }
  if ('idleCount' in transaction) throw new TypeError('Give the outbox the client that ran BEGIN, and not the pool');
  return (text, values) => transaction.query(text, values);
}

/** Adds one kind of item to the outbox. Sendwell checks the items later, when the relay sends them. */
export class OutboxWriter<Input extends object> {
  readonly #kind: OutboxKind;
  readonly #run: RunSql;
  readonly #insert: string;

  constructor(kind: OutboxKind, run: RunSql, table: string) {
    this.#kind = kind;
    this.#run = run;
    // Drivers disagree on how to pass arrays and JSON, so the payloads travel as one text.
    this.#insert = `INSERT INTO ${quoteTable(table)} (kind, payload)
      SELECT $1::text, payload FROM json_array_elements_text($2::text::json) WITH ORDINALITY AS item(payload, place)
      ORDER BY place`;
  }

  async create(item: Input): Promise<void> {
    return this.createBatch([item]);
  }

  /** Any number, in one statement. They reach Sendwell in this order. */
  async createBatch(items: Input[]): Promise<void> {
    const payloads = items.map((item) => {
      if (typeof item !== 'object' || item === null || Array.isArray(item)) {
        throw new TypeError(`Each ${this.#kind} must be an object`);
      }
      return encodeJson(item);
    });
    await this.#run(this.#insert, [this.#kind, JSON.stringify(payloads)]);
  }
}

/** Writes to a table in your own Postgres, inside your transaction. `sendwell relay` sends what was committed. */
export class Outbox {
  readonly requests: OutboxWriter<RequestInput>;
  readonly events: OutboxWriter<EventInput>;

  constructor(transaction: OutboxTransaction, { table = DEFAULT_OUTBOX_TABLE }: OutboxOptions = {}) {
    const run = runnerOf(transaction);
    this.requests = new OutboxWriter('request', run, table);
    this.events = new OutboxWriter('event', run, table);
  }
}
