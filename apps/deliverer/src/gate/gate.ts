import type { Claim } from '@sendwell/core/delivery/claim';
import { placeOf, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { Pacer } from '@sendwell/core/pacer';
import type { Clock } from '@sendwell/core/time';
import { claimGated, type GatedResult } from '@sendwell/store/engine/claim-gated';
import { claimOpen } from '@sendwell/store/engine/claim-open';
import type { LaneResult } from '@sendwell/store/engine/claim-sql';
import type { Database } from '@sendwell/store/sql';
import type { Custody } from '../custody.ts';
import type { Destination } from './destination.ts';
import type { Destinations } from './destinations.ts';
import { Lanes } from './lanes.ts';
import { MovedLines } from './moved-lines.ts';
import { type Offer, Offers } from './offers.ts';
import type { QueueDoor } from './queue-door.ts';
import type { Slots } from './slots.ts';

/** The second serves projects that came while the first was under way. */
const MAX_OPEN_PULLS = 2;
const MAX_GATED_PULLS = 3;
/** Few attempts are then alive when garbage is collected, which saves a tenth of a delivery. */
const STARTS_PER_TURN = 32;
/** The next pull sets out when this many are left to start, so that Postgres and this process work side by side. */
const STARTS_DURING_PULL = 128;

export interface Admitted {
  claim: Claim;
  destination: Destination;
  probe: boolean;
}

export interface GateParts {
  db: Database;
  clock: Clock;
  custody: Custody;
  slots: Slots;
  destinations: Destinations;
  /** Sends and records. It never rejects. */
  run: (admitted: Admitted) => Promise<void>;
  onError: (error: unknown) => void;
}

/**
 * The one place where work starts. It turns wake-ups and freed slots into claims, with at most one pull under way for
 * a project's open lanes and one for its gated lanes. Work that cannot start stays in Postgres and costs nothing.
 */
export class Gate {
  readonly #parts: GateParts;
  readonly #lanes: Lanes;
  readonly #offers: Offers;
  readonly #pacer = new Pacer();
  readonly #movedLines = new MovedLines();
  readonly #pullingGated = new Set<string>();
  /** The projects of each open pull that is under way. */
  readonly #pullingOpen = new Set<Set<string>>();
  #pumpPending = false;

  constructor(parts: GateParts) {
    this.#parts = parts;
    this.#lanes = new Lanes(parts.destinations);
    this.#offers = new Offers(this.#lanes, parts.slots);
  }

  wake({ places = [], lines = [] }: Wakeups): void {
    for (const place of places) {
      const { door } = this.#lanes.note(place);
      if (door.knock()) this.#lanes.resumeAll(door.waiting);
    }
    for (const line of lines) {
      this.#movedLines.add(line);
      this.#lanes.enrol(line.project_id);
    }
    this.#pumpSoon();
  }

  forgetIdle(): void {
    this.#lanes.forgetIdle();
  }

  #pumpSoon(): void {
    if (this.#pumpPending) return;
    this.#pumpPending = true;
    // After the other results of the same write have given their slots back.
    process.nextTick(() => {
      this.#pumpPending = false;
      this.#pump();
    });
  }

  #pump(): void {
    if (!this.#parts.custody.mayClaim) return;
    if (this.#pullingOpen.size < MAX_OPEN_PULLS) this.#pullOpen();
    for (const projectId of this.#lanes.projectsWithGatedWork()) {
      if (this.#pullingGated.size === MAX_GATED_PULLS) break;
      if (!this.#pullingGated.has(projectId)) this.#pullGated(projectId);
    }
  }

  #pullOpen(): void {
    const { db, clock, custody, onError } = this.#parts;
    const isFree = (projectId: string) => ![...this.#pullingOpen].some((projects) => projects.has(projectId));
    const offers = this.#offers.make(clock.now(), 'open', isFree);
    if (offers.length === 0) return;
    const pulls = offers.map((offer) => offer.pull);
    const projects = new Set(pulls.map((pull) => pull.project_id));
    this.#pullingOpen.add(projects);
    void custody.withToken(async (claimant) => {
      const results = await claimOpen(db, claimant, pulls).catch(onError);
      await this.#start(offers, results ?? [], () => this.#pullingOpen.delete(projects));
    });
  }

  #pullGated(projectId: string): void {
    const { db, clock, custody, onError } = this.#parts;
    const offers = this.#offers.make(clock.now(), 'gated', (each) => each === projectId);
    const lines = this.#movedLines.take(projectId);
    if (offers.length + lines.length === 0) return;
    if (this.#movedLines.has(projectId)) this.#lanes.enrol(projectId);
    this.#pullingGated.add(projectId);
    const pull = { projectId, lanes: offers.map((offer) => offer.pull), lines };
    void custody.withToken(async (claimant) => {
      const result = await claimGated(db, claimant, pull).catch(onError);
      if (result) this.#heed(offers, result);
      await this.#start(offers, result?.lanes ?? [], () => this.#pullingGated.delete(projectId));
    });
  }

  /** Notes what a gated pull learned about queues, and about the lines that it released. */
  #heed(offers: Offer[], { closed, ordered, wakeups }: GatedResult): void {
    for (const { lane } of offers) lane.door.ordered = ordered.includes(lane.id.queue);
    for (const { name, forMs } of closed) {
      const { lane, knocks } = offers.find((offer) => offer.pull.queue === name)!;
      if (forMs === undefined) lane.door.closeUntilKnock(knocks);
      else lane.door.closeFor(forMs, () => this.#resumeAt(lane.door));
    }
    this.wake(wakeups);
  }

  #resumeAt(door: QueueDoor): void {
    this.#lanes.resumeAll(door.waiting);
    this.#pump();
  }

  async #start(offers: Offer[], results: LaneResult[], endPull: () => void): Promise<void> {
    const now = this.#parts.clock.now();
    offers.forEach((offer, index) => {
      this.#offers.conclude(offer, results[index], now);
      this.#pacer.noteWorkOf(offer.pull.project_id);
    });
    // A lone request does not wait behind another lane's backlog.
    const starts = results
      .map(({ claims }, index) => claims.map((claim) => ({ offer: offers[index]!, claim })))
      .sort((a, b) => a.length - b.length)
      .flat();
    const running: Promise<void>[] = [];
    const startDownTo = async (left: number) => {
      while (starts.length > left) {
        if (running.length > 0) await this.#pacer.turn(starts[0]!.claim.project_id);
        for (const { offer, claim } of starts.splice(0, STARTS_PER_TURN)) running.push(this.#run(offer, claim));
      }
    };
    if (starts.length > STARTS_DURING_PULL) await startDownTo(STARTS_DURING_PULL);
    endPull();
    this.#pump();
    await startDownTo(0);
    await Promise.all(running);
  }

  async #run(offer: Offer, claim: Claim): Promise<void> {
    const { lane, destination, probe } = offer;
    await this.#parts.run({ claim, destination, probe });
    this.#offers.finish(offer, claim);
    const isInLine = claim.concurrency_key !== '' || lane.door.ordered;
    // Its end may have left a vacancy in its queue, and a new front in its line.
    if (lane.gated || isInLine) this.wake({ places: [placeOf(claim, claim.due_at)], lines: isInLine ? [claim] : [] });
    else this.#pumpSoon();
  }
}
