/** The receiver asks for this pause when it fails an attempt. */
export const RETRY_AFTER_MS = 1000;

/** What the sender asked for. */
export interface Order {
  /** The body. By default it is the tag. */
  body?: Buffer;
  notBefore?: number;
  /** How many attempts the receiver fails first. */
  failures?: number;
  key?: string;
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

export interface Entry extends Order {
  tag: string;
  /** Set once a 2xx has promised it. */
  id?: string;
  acceptedAt?: number;
  arrivals: Arrival[];
  delivered: boolean;
}

function isEarly({ arrivals, notBefore = 0 }: Entry): boolean {
  return arrivals.some(({ at, attempt }) => {
    const previous = arrivals.find((other) => other.attempt === attempt - 1);
    return at < notBefore || (previous !== undefined && at < previous.at + RETRY_AFTER_MS);
  });
}

/** Arrivals past one for each attempt that the order calls for. */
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
  readonly #overlaps: [string, string][] = [];

  open(order: Order = {}, tag = `t${this.#entries.size}`): Entry {
    const entry = { ...order, tag, arrivals: [], delivered: false };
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

  /** Two requests with one concurrency key were at the receiver together. */
  overlap(first: string, second: string): void {
    this.#overlaps.push([first, second]);
  }

  get owed(): Entry[] {
    return [...this.#entries.values()].filter(isOwed);
  }

  close() {
    const entries = [...this.#entries.values()];
    const accepted = entries.filter((entry) => entry.id !== undefined);
    const breaches = [...this.breaches];
    for (const entry of entries) {
      const ids = [...new Set([entry.id ?? [], entry.arrivals.map(({ id }) => id)].flat())];
      if (ids.length > 1) breaches.push(`One call made several requests: ${ids.join(', ')}`);
      else if (repeatsOf(entry) > 0 && !this.#excused.has(ids[0]!)) {
        breaches.push(`${ids[0]} arrived again, though no deliverer had died with it`);
      }
    }
    for (const pair of this.#overlaps) {
      if (!pair.some((id) => this.#excused.has(id)))
        breaches.push(`${pair.join(' and ')} share a key and ran together`);
    }
    const counts = {
      accepted: accepted.length,
      delivered: accepted.filter((entry) => entry.delivered).length,
      replaced: accepted.filter((entry) => entry.replaceable && !entry.delivered).length,
      lost: accepted.filter(isOwed).length,
      duplicated: entries.filter((entry) => repeatsOf(entry) > 0).length,
      early: entries.filter(isEarly).length,
    };
    return { counts, breaches };
  }
}
