import type { Claim } from '@sendwell/core/delivery/claim';
import type { Group, LaneWakeup } from '@sendwell/core/delivery/wakeups';
import type { CircuitStatus } from '@sendwell/core/queues/destination-status';
import type { FetchResult } from '@sendwell/core/queues/fetch';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Database } from '@sendwell/store/db/sql';
import type { Claimant } from '@sendwell/store/engine/claim-sql';
import { fetchLimited, limitedFetch, type LimitedResult } from '@sendwell/store/engine/fetch-limited';
import { fetchUnlimited } from '@sendwell/store/engine/fetch-unlimited';
import { scanLanes } from '@sendwell/store/engine/lane-heads';
import { probeCandidates } from '@sendwell/store/engine/probe-candidates';
import type { ClaimsInFlight } from '../complete/claims-in-flight.ts';
import type { WithNextFetch } from '../complete/completer.ts';
import { chooseProbe } from './choose-probe.ts';
import type { Dispatcher, Running } from './dispatcher.ts';
import type { Fetch, Reservation } from './fetch-plan.ts';
import type { Scan } from './overflow.ts';
import { StartPace } from './start-pace.ts';

/** A failure costs several times as much as a success. Starting these slowly keeps the turns short for other work. */
const FAILING_STARTS_PER_TURN = 2;
/** The next fetch sets out when this many are left to start, so that Postgres and this process work side by side. */
const STARTS_DURING_FETCH = 128;
/** Node runs a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A cursor after every row, for a probe that is not to be made. */
const LANE_END = { priority: -(2 ** 31) + 1, due_at: 0, id: '' };

export interface FetcherParts {
  db: Database;
  dispatcher: Dispatcher;
  inFlight: ClaimsInFlight;
  /** Sends the claim and writes its result. It never rejects. */
  execute: (running: Running<Claim>) => Promise<void>;
  /** A fetch found these groups free, with their heads blocked. */
  onStalledGroups: (groups: Group[]) => void;
  onError: (error: unknown) => void;
}

/** The dispatcher's I/O. It makes the fetches that the dispatcher asks for, starts their claims, and keeps its timer. */
export class Fetcher {
  readonly #parts: FetcherParts;
  readonly #pace = new StartPace();
  readonly #turns = new FairTurns();
  readonly #failingTurns = new FairTurns(FAILING_STARTS_PER_TURN);
  readonly #failingTenantTurns = new FairTurns(FAILING_STARTS_PER_TURN);
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;
  #isDispatchPending = false;

  constructor(parts: FetcherParts) {
    this.#parts = parts;
  }

  wake(lanes: LaneWakeup[]): void {
    for (const lane of lanes) this.#parts.dispatcher.wake(lane);
    this.#dispatchSoon();
  }

  shareCircuits(statuses: CircuitStatus[]): void {
    for (const status of statuses) this.#parts.dispatcher.shareCircuit(status, performance.now());
    this.#dispatchSoon();
  }

  /** Lets the fetch of a group's next head share the round trip of the hand-over. That nearly doubles a group's speed. */
  readonly withNextFetch: WithNextFetch = (claims, write) => {
    const { dispatcher, inFlight } = this.#parts;
    const fetch = inFlight.mayClaim ? dispatcher.takeFetchAfter(claims, performance.now()) : undefined;
    if (!fetch) return write();
    return new Promise((resolve) => {
      void inFlight.withToken((claimant) => {
        const writing = write(limitedFetch(claimant, fetch.queues!, true));
        resolve(writing);
        return this.#run(
          fetch,
          writing.then(({ fetched }) => this.#noteStalledGroups(fetched!)),
        );
      });
    });
  };

  /** It waits until the other results of the same write have given their slots back. */
  #dispatchSoon(): void {
    if (this.#isDispatchPending) return;
    this.#isDispatchPending = true;
    queueMicrotask(() =>
      process.nextTick(() => {
        this.#isDispatchPending = false;
        this.#dispatch();
      }),
    );
  }

  #dispatch(): void {
    const { dispatcher, inFlight } = this.#parts;
    if (!inFlight.mayClaim) return;
    const now = performance.now();
    for (const fetch of dispatcher.takeFetches(now))
      void inFlight.withToken((claimant) => this.#run(fetch, this.#fetch(fetch, claimant)));
    for (const scan of dispatcher.overflow.takeScans(now)) void this.#scan(scan);

    const at = dispatcher.nextTimerAt(now);
    if (at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    const ring = () => {
      this.#timerAt = Infinity;
      this.#dispatch();
    };
    this.#timer = setTimeout(ring, Math.min(Math.max(1, Math.ceil(at - now)), MAX_TIMER_MS)).unref();
  }

  async #scan(scan: Scan): Promise<void> {
    const { db, dispatcher, onError } = this.#parts;
    const heads = await scanLanes(db, scan.after, scan.limit).catch((error: unknown) => void onError(error));
    dispatcher.scanned(scan, heads, performance.now());
    this.#dispatchSoon();
  }

  async #aimProbes(probes: Reservation[]): Promise<void> {
    const lanes = probes.map(({ lane, exploreFrom = LANE_END }) => ({ ...lane.id, ...exploreFrom }));
    const candidates = await probeCandidates(this.#parts.db, lanes);
    probes.forEach(({ lane, request }, index) => {
      const { priority, due_at, id } = chooseProbe(candidates[index]!, lane.destination.suspectUrls) ?? LANE_END;
      Object.assign(request, { priority, due_at, id });
    });
  }

  async #fetch({ reservations, queues }: Fetch, claimant: Claimant): Promise<FetchResult<Claim>> {
    const { db } = this.#parts;
    const probes = reservations.filter(({ purpose }) => purpose === 'explore');
    if (probes.length > 0) await this.#aimProbes(probes);
    if (!queues)
      return fetchUnlimited(
        db,
        claimant,
        reservations.map(({ request }) => request),
      );
    return this.#noteStalledGroups(await fetchLimited(db, claimant, queues));
  }

  #noteStalledGroups(result: LimitedResult): LimitedResult {
    if (result.groups.length > 0) this.#parts.onStalledGroups(result.groups);
    return result;
  }

  /** A tenant has only a few in its project's line at a time, so the other tenants need not wait behind all of its own. */
  async #failingTurn({ destination: { project_id, tenant } }: Reservation): Promise<void> {
    await this.#failingTenantTurns.wait(`${project_id} ${tenant ?? ''}`);
    await this.#failingTurns.wait(project_id);
  }

  async #run(fetch: Fetch, fetching: Promise<FetchResult<Claim>>): Promise<void> {
    const { dispatcher, inFlight, execute, onError } = this.#parts;
    const result = await fetching.catch((error: unknown) => {
      inFlight.mayHaveLostClaims = true;
      onError(error);
      return undefined;
    });
    const all = dispatcher.fetched(fetch, result, performance.now());
    // A rate counts an attempt when it is claimed, so a limited one must not be held back.
    const yields = ({ reservation: { lane } }: Running<Claim>) => lane.destination.isFailing && !lane.isLimited;
    const [toStart, failing] = [all.filter((each) => !yields(each)), all.filter(yields)];

    const started: Promise<void>[] = [];
    const start = (running: Running<Claim>) =>
      execute(running).then(() => {
        dispatcher.ended(running, performance.now());
        this.#dispatchSoon();
      });
    const startDownTo = async (left: number) => {
      while (toStart.length > left) {
        if (started.length > 0) await this.#turns.wait(toStart[0]!.claim.project_id);
        for (const running of this.#pace.take(toStart, performance.now())) started.push(start(running));
        if (left === 0 || !this.#pace.isShared(performance.now())) continue;
        dispatcher.releaseLanes(fetch, toStart, performance.now());
        this.#dispatchSoon();
      }
    };
    if (toStart.length > STARTS_DURING_FETCH) await startDownTo(STARTS_DURING_FETCH);
    dispatcher.started(fetch, performance.now());
    this.#dispatchSoon();
    await startDownTo(0);
    for (const running of failing) started.push(this.#failingTurn(running.reservation).then(() => start(running)));
    await Promise.all(started);
  }
}
