import { encodeJson } from './json.ts';
import type { EventInput } from './types/events.ts';
import type { RequestInput } from './types/requests.ts';

export const DEFAULT_OUTBOX_TABLE = 'sendwell_outbox';

/** What a row's payload is, and so which route the relay sends it to. */
export type OutboxKind = 'request' | 'event';

/** Runs one statement. Its values are all text, and stand for `$1`, `$2` and so on. */
export type RunSql = (text: string, values: string[]) => PromiseLike<unknown>;

/** Each library's way to run a statement. */
interface Runners {
  /** Prisma */
  $executeRawUnsafe(text: string, ...values: string[]): PromiseLike<unknown>;
  /** postgres.js */
  unsafe(text: string, values: string[]): PromiseLike<unknown>;
  /** Knex */
  raw(text: string, values: string[]): PromiseLike<unknown>;
  /** pg and TypeORM */
  query(text: string, values: string[]): PromiseLike<unknown>;
  /** Drizzle */
  execute(query: string | { getSQL(): unknown }): PromiseLike<unknown>;
}

/**
 * A pg client after `BEGIN`, a transaction of Prisma, TypeORM, Drizzle, Knex or postgres.js, or a function that runs SQL
 * in your transaction.
 */
export type OutboxTransaction = { [Name in keyof Runners]: Pick<Runners, Name> }[keyof Runners] | RunSql;

export interface OutboxOptions {
  /** A name, or `schema.name`. Default `sendwell_outbox`. */
  table?: string | undefined;
}

export interface OutboxWriteOptions extends OutboxOptions {
  /** The trace that the items belong to, as OpenTelemetry's `propagation.inject` writes it. */
  trace?: { traceparent?: string | undefined; tracestate?: string | undefined } | undefined;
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

// The transactions of Knex and postgres.js are functions too, so a plain function is tried last.
function runnerOf(transaction: OutboxTransaction): RunSql {
  const on = transaction as Runners;
  const has = (name: keyof Runners) => typeof on?.[name] === 'function';
  if (has('$executeRawUnsafe')) return (text, values) => on.$executeRawUnsafe(text, ...values);
  if (has('unsafe')) return (text, values) => on.unsafe(text, values);
  if (has('raw')) return (text, values) => on.raw(text.replace(/\$\d/g, '?'), values);
  if (has('query')) return (text, values) => on.query(text, values);
  // Drizzle asks a query for its text and values like this. Its own builder of queries would be a dependency.
  if (has('execute')) return (sql, params) => on.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) });
  if (typeof transaction === 'function') return transaction;
  throw new TypeError(
    'Give the outbox a transaction of pg, Prisma, TypeORM, Drizzle, Knex or postgres.js, or a function that runs SQL',
  );
}

// Outside a transaction a row would commit by itself, and be sent even if the caller rolled back. So one statement leaves
// a mark that lasts until its transaction ends, and the insert fails unless it sees that mark.
const MARK = `SELECT set_config('sendwell.outbox', 'open', true)`;
// Plain SQL can raise an error only by a cast. The text is in two pieces, because some libraries quote the SQL in every error.
const IS_MARKED = `(CASE current_setting('sendwell.outbox', true) WHEN 'open' THEN 'true'
  ELSE 'The outbox needs ' || 'an open transaction' END)::boolean`;
const NO_TRANSACTION = 'The outbox needs an open transaction';

const missedMark = (error: unknown): boolean => {
  const { message, cause } = (error ?? {}) as Partial<Error>;
  return String(message).includes(NO_TRANSACTION) || (cause !== undefined && missedMark(cause));
};

/** Adds one kind of item to the outbox. Sendwell checks the items later, when the relay sends them. */
export class OutboxWriter<Input extends object> {
  readonly #kind: OutboxKind;
  readonly #run: RunSql;
  readonly #insert: string;
  readonly #trace: OutboxWriteOptions['trace'];

  constructor(kind: OutboxKind, run: RunSql, { table = DEFAULT_OUTBOX_TABLE, trace }: OutboxWriteOptions) {
    this.#kind = kind;
    this.#run = run;
    // A propagator may have written other fields too, such as `baggage`.
    this.#trace = trace && { traceparent: trace.traceparent, tracestate: trace.tracestate };
    // Drivers disagree on how to pass arrays and JSON, so the payloads travel as one text.
    this.#insert = `INSERT INTO ${quoteTable(table)} (kind, payload)
      SELECT $1::text, payload FROM json_array_elements_text($2::text::json) WITH ORDINALITY AS item(payload, place)
      WHERE ${IS_MARKED} ORDER BY place`;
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
      return encodeJson(this.#trace && !('traceparent' in item) ? { ...item, ...this.#trace } : item);
    });
    try {
      await this.#run(MARK, []);
      await this.#run(this.#insert, [this.#kind, JSON.stringify(payloads)]);
    } catch (error) {
      // The library's error may quote the payloads, so it is not kept as the cause.
      throw missedMark(error)
        ? new TypeError(`${NO_TRANSACTION}. Give it the transaction and not the pool, and await it before you commit`)
        : error;
    }
  }
}

/** Writes to a table in your own Postgres, inside your transaction. `sendwell relay` sends what was committed. */
export class Outbox {
  readonly requests: OutboxWriter<RequestInput>;
  readonly events: OutboxWriter<EventInput>;

  constructor(transaction: OutboxTransaction, options: OutboxWriteOptions = {}) {
    const run = runnerOf(transaction);
    this.requests = new OutboxWriter('request', run, options);
    this.events = new OutboxWriter('event', run, options);
  }
}
