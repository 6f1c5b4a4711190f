import type { CircuitStatus, DestinationId, DestinationReport } from '@sendwell/core/queues/destination-status';
import { SECOND } from '@sendwell/core/time';
import type { Owner } from './capacity.ts';
import { Destination, keyOf, type Observation } from './destination.ts';
import { Registry } from './registry.ts';

/** A destination that goes on as before is reported this seldom. */
const REPORT_EVERY_MS = 10 * SECOND;
/** Routine reports are taken this many at a time, or half of all that wait, so that those cannot pile up. */
const ROUTINE_REPORTS_AT_ONCE = 1000;

interface News extends Omit<DestinationReport, 'response_ago' | 'error_ago'> {
  responseAt?: number;
  errorAt?: number;
  isHealthy: boolean;
  reportAt: number;
}

/** The destinations in use here, with what there is to tell other deliverers about them and what those have told. */
export class Destinations {
  readonly #known = new Registry<Destination>();
  /** Also those of destinations that have no work here. */
  readonly #openCircuits = new Map<string, { openedAt: number; probedAt: number }>();
  readonly #news = new WeakMap<Destination, News>();
  /** By key, because news can outlast its destination, and one statement must not report the same destination twice. */
  readonly #unreported = new Map<string, News>();

  /** Whether nothing is known of it, from here or from another deliverer. */
  isNew(id: DestinationId): boolean {
    return !this.#known.find(keyOf(id)) && !this.#openCircuits.has(keyOf(id));
  }

  /** Keeps the destination until `release` is called as often. */
  acquire(id: DestinationId & Owner): Destination {
    return this.#known.acquire(keyOf(id), () => {
      const destination = new Destination(id);
      const open = this.#openCircuits.get(keyOf(id));
      if (open) destination.openCircuit(open.openedAt, open.probedAt);
      return destination;
    });
  }

  release(destination: Destination, now: number): void {
    this.#known.release(destination.key, now);
  }

  /** Call it after the destination has observed the same. */
  note(destination: Destination, observation: Observation, wasOpen: boolean, now: number): void {
    const isHealthy = (observation.status ?? Infinity) < 300;
    const { key, project_id, origin } = destination;
    let news = this.#news.get(destination);
    if (!news) {
      news = this.#unreported.get(key) ?? { project_id, origin, isHealthy, reportAt: now };
      this.#news.set(destination, news);
    }
    if (observation.status === undefined) [news.error, news.errorAt] = [observation.error, now];
    else [news.response_status, news.responseAt] = [observation.status, now];

    const { isOpen } = destination.circuit;
    if (isOpen) news.circuit = wasOpen && news.circuit !== 'opened' ? 'probed' : 'opened';
    else if (wasOpen) news.circuit = 'closed';
    if (wasOpen && !isOpen) this.#openCircuits.delete(key);
    if (news.circuit || news.isHealthy !== isHealthy) [news.isHealthy, news.reportAt] = [isHealthy, now];
    this.#unreported.set(key, news);
  }

  /** The reports that are due. Call `restore` if they could not be stored. */
  takeReports(now: number): { reports: DestinationReport[]; restore: () => void } {
    const taken: [string, News, News['circuit']][] = [];
    const reports: DestinationReport[] = [];
    const routine = Math.max(ROUTINE_REPORTS_AT_ONCE, this.#unreported.size / 2);
    for (const [key, news] of this.#unreported) {
      const { project_id, origin, response_status, responseAt, error, errorAt, circuit } = news;
      if (news.reportAt > now || (!circuit && reports.length >= routine)) continue;
      const ago = (at: number | undefined) => (at === undefined ? undefined : now - at);
      reports.push({
        project_id,
        origin,
        response_status,
        response_ago: ago(responseAt),
        error,
        error_ago: ago(errorAt),
        circuit,
      });
      taken.push([key, news, circuit]);
      [news.circuit, news.reportAt] = [undefined, now + REPORT_EVERY_MS];
      this.#unreported.delete(key);
    }
    const restore = () => {
      for (const [key, old, circuit] of taken) {
        const news = this.#unreported.get(key) ?? old;
        if (circuit && (!news.circuit || news.circuit === 'probed')) news.circuit = circuit;
        news.reportAt = now;
        this.#unreported.set(key, news);
      }
    };
    return { reports, restore };
  }

  /** Takes in the shared state of a circuit. Returns the destination if it is in use here. */
  share(status: CircuitStatus, now: number): Destination | undefined {
    const destination = this.#known.find(keyOf(status));
    // What was seen here since the last report is newer.
    const unreported = this.#unreported.get(keyOf(status))?.circuit;
    if (unreported === 'opened' || unreported === 'closed') return undefined;
    if (status.opened_ago === null) {
      this.#openCircuits.delete(keyOf(status));
      if (destination?.circuit.isOpen) destination.circuit.close();
    } else {
      const open = {
        openedAt: now - Math.max(0, status.opened_ago),
        probedAt: now - Math.max(0, status.probed_ago ?? 0),
      };
      this.#openCircuits.set(keyOf(status), open);
      destination?.openCircuit(open.openedAt, open.probedAt);
    }
    return destination;
  }
}
