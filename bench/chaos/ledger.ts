import type { SteppingClock } from './clock.ts';
import { orderBreaches, rateBreaches } from './limits.ts';

/** The receiver asks for this pause when it fails an attempt. */
export const RETRY_AFTER_MS = 1000;

/** What the sender asked for, and so what the receiver should see. */
export interface Expectation {
  /** The body. By default it is the tag. */
  body?: Buffer;
  /** By this process's clock. */
  notBefore?: number;
  /** How many attempts the receiver fails first. */
  failures?: number;
  /** No more than `atOnce` requests with this name may be at the receiver together. */
  limit?: { name: string; atOnce: number };
  /** Its queue's rate. The requests of one queue share the object. */
  rate?: { queue: string; perSecond: number };
  /** It must not arrive until this one has been delivered. */
  follows?: Entry;
  /** How long the receiver takes to answer. */
  slowMs?: number;
  /** A later upsert takes its place, so it need not arrive. */
  replaceable?: boolean;
  /** Decides each answer in the receiver's place. */
  answer?: (entry: Entry) => Promise<number>;
}

export interface Arrival {
  id: string;
  attempt: number;
  at: number;
}

export interface Entry extends Expectation {
  tag: string;
  openedAt: number;
  /** Set once a 2xx has promised it. */
  id?: string;
  acceptedAt?: number;
  arrivals: Arrival[];
  delivered: boolean;
}

/** A step forward of the database's clock rightly cuts a wait short. */
function isEarly({ arrivals, openedAt, notBefore = 0 }: Entry, clock: SteppingClock): boolean {
  return arrivals.some(({ at, attempt }) => {
    const previous = arrivals.find((other) => other.attempt === attempt - 1);
    if (at < notBefore && !clock.stepped('forward', openedAt, at)) return true;
    return previous !== undefined && at < previous.at + RETRY_AFTER_MS && !clock.stepped('forward', previous.at, at);
  });
}

/** How many arrivals it had beyond the planned failures and one success. */
function repeatsOf({ arrivals, failures = 0 }: Entry): number {
  const needed = new Set(arrivals.map(({ attempt }) => Math.min(attempt, failures + 1)));
  return arrivals.length - needed.size;
}

const isOwed = (entry: Entry) => entry.id !== undefined && !entry.replaceable && !entry.delivered;

/** What was promised and what arrived, as seen by the sender and the receiver alone. */
export class Ledger {
  /** Requirements that were not met, other than those that have a count. */
  readonly breaches: string[] = [];
  accepted = 0;
  lastArrivalAt = 0;
  readonly #entries = new Map<string, Entry>();
  readonly #excused = new Set<string>();
  readonly #overlaps: { limit: NonNullable<Expectation['limit']>; ids: string[] }[] = [];
  readonly #overtakers: Entry[] = [];

  open(expectation: Expectation = {}, tag = `t${this.#entries.size}`): Entry {
    const entry = { tag, openedAt: Date.now(), arrivals: [], delivered: false, ...expectation };
    this.#entries.set(tag, entry);
    return entry;
  }

  find(tag: string): Entry | undefined {
    return this.#entries.get(tag);
  }

  acknowledge(entry: Entry, id: string): void {
    if (entry.id === undefined) this.accepted++;
    else if (entry.id !== id) this.breaches.push(`A repeated call was answered with ${id}, not ${entry.id}`);
    entry.id = id;
    entry.acceptedAt ??= Date.now();
  }

  /** These were in the hands of a deliverer that was killed or frozen. Only they may arrive twice. */
  excuse(ids: string[]): void {
    for (const id of ids) this.#excused.add(id);
  }

  /** More requests than their limit allows were at the receiver together. */
  overlap(limit: NonNullable<Expectation['limit']>, ids: string[]): void {
    this.#overlaps.push({ limit, ids });
  }

  arrive(entry: Entry, arrival: Arrival): void {
    // Unlike `push`, this leaves no spare room in each of a million arrays.
    entry.arrivals = entry.arrivals.concat(arrival);
    if (entry.follows?.delivered === false) this.#overtakers.push(entry);
  }

  get owed(): Entry[] {
    return [...this.#entries.values()].filter(isOwed);
  }

  close(clock: SteppingClock) {
    const entries = [...this.#entries.values()];
    const accepted = entries.filter((entry) => entry.id !== undefined);
    const breaches = [...this.breaches, ...rateBreaches(entries, clock), ...orderBreaches(this.#overtakers)];
    for (const entry of entries) {
      const ids = [...new Set([entry.id ?? [], entry.arrivals.map(({ id }) => id)].flat())];
      if (ids.length > 1) breaches.push(`One call made several requests: ${ids.join(', ')}`);
      else if (repeatsOf(entry) > 0 && !this.#excused.has(ids[0]!)) {
        breaches.push(`${ids[0]} arrived again, though no deliverer had died with it`);
      }
    }
    for (const { limit, ids } of this.#overlaps) {
      if (ids.filter((id) => !this.#excused.has(id)).length > limit.atOnce)
        breaches.push(`${ids.join(' and ')} ran together, though ${limit.name} allows ${limit.atOnce}`);
    }
    const early = entries.filter((entry) => isEarly(entry, clock));
    const counts = {
      accepted: accepted.length,
      delivered: accepted.filter((entry) => entry.delivered).length,
      replaced: accepted.filter((entry) => entry.replaceable && !entry.delivered).length,
      lost: accepted.filter(isOwed).length,
      duplicated: entries.filter((entry) => repeatsOf(entry) > 0).length,
      early: early.length,
    };
    return { counts, breaches, early };
  }
}
