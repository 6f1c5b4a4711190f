import type { Claim } from '@sendwell/core/delivery/claim';
import { type Line, lineKey, lineOf, placeOf, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/admit';
import { type Clock, MINUTE, SECOND } from '@sendwell/core/time';
import { claimGated, type GatedResult } from '@sendwell/store/engine/claim-gated';
import { claimOpen } from '@sendwell/store/engine/claim-open';
import type { LaneResult } from '@sendwell/store/engine/claim-sql';
import type { Database } from '@sendwell/store/sql';
import type { Custody } from '../custody.ts';
import type { Destination } from './destination.ts';
import type { Destinations } from './destinations.ts';
import { Lanes, type QueueDoor } from './lanes.ts';
import { type Offer, Offers } from './offers.ts';
import type { Slots } from './slots.ts';

const MAX_GATED_PULLS = 3;
const LINES_PER_PULL = 500;
const MAX_LOOKAHEAD = 512;
/** A fast rate is spent in small batches, not in one transaction per start. */
const MIN_RATE_PAUSE_MS = 10;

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
 * all open lanes and one for each project's gated lanes. Work that cannot start stays in Postgres and costs nothing.
 */
export class Gate {
  readonly #parts: GateParts;
  readonly #lanes: Lanes;
  readonly #offers: Offers;
  readonly #movedLines = new Map<string, Map<string, Line>>();
  readonly #pullingGated = new Set<string>();
  #pullingOpen = false;
  #pumpPending = false;

  constructor(parts: GateParts) {
    this.#parts = parts;
    this.#lanes = new Lanes(parts.destinations);
    this.#offers = new Offers(this.#lanes, parts.slots);
  }

  wake({ places = [], lines = [] }: Wakeups): void {
    for (const place of places) this.#knock(this.#lanes.note(place).door);
    for (const line of lines) {
      const ofProject = this.#movedLines.get(line.project_id) ?? new Map<string, Line>();
      this.#movedLines.set(line.project_id, ofProject.set(lineKey(line), lineOf(line)));
    }
    this.#pumpSoon();
  }

  forgetIdle(): void {
    this.#lanes.forgetIdle();
  }

  #knock(door: QueueDoor): void {
    if (door.closed !== 'rate') this.#lanes.open(door);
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
    const now = this.#parts.clock.now();
    if (!this.#pullingOpen) {
      const offers = this.#offers.make(now);
      if (offers.length > 0) void this.#pullOpen(offers);
    }
    for (const projectId of new Set([...this.#lanes.projectsWithGatedWork(), ...this.#movedLines.keys()])) {
      if (this.#pullingGated.size === MAX_GATED_PULLS) break;
      if (this.#pullingGated.has(projectId)) continue;
      const [offers, lines] = [this.#offers.make(now, projectId), this.#takeLines(projectId)];
      if (offers.length + lines.length > 0) void this.#pullGated(projectId, offers, lines);
    }
  }

  #takeLines(projectId: string): Line[] {
    const moved = this.#movedLines.get(projectId);
    const lines = [...(moved?.values() ?? [])].slice(0, LINES_PER_PULL);
    for (const line of lines) moved!.delete(lineKey(line));
    if (moved?.size === 0) this.#movedLines.delete(projectId);
    return lines;
  }

  async #pullOpen(offers: Offer[]): Promise<void> {
    this.#pullingOpen = true;
    const pulls = offers.map((offer) => offer.pull);
    await this.#pull(
      offers,
      async (claimant) => ({ lanes: await claimOpen(this.#parts.db, claimant, pulls), closed: [], wakeups: {} }),
      () => (this.#pullingOpen = false),
    );
  }

  async #pullGated(projectId: string, offers: Offer[], lines: Line[]): Promise<void> {
    this.#pullingGated.add(projectId);
    const pull = { projectId, lanes: offers.map((offer) => offer.pull), lines };
    await this.#pull(
      offers,
      (claimant) => claimGated(this.#parts.db, claimant, pull),
      () => this.#pullingGated.delete(projectId),
    );
  }

  /** After a failure the lanes are dropped. The next sweep finds them again, which paces the retries. */
  #pull(
    offers: Offer[],
    claim: (claimant: Parameters<typeof claimOpen>[1]) => Promise<GatedResult>,
    done: () => void,
  ): Promise<void> {
    return this.#parts.custody.withToken(async (claimant) => {
      const result = await claim(claimant).catch(this.#parts.onError);
      done();
      for (const { name, forMs } of result?.closed ?? [])
        this.#close(
          offers.find((offer) => offer.pull.queue === name)!,
          forMs,
        );
      offers.forEach((offer, index) => this.#conclude(offer, result?.lanes[index]));
      this.wake(result?.wakeups ?? {});
      // The next pull is on its way before these attempts start, so that Postgres and this process work side by side.
      this.#pump();
      await Promise.all(
        offers.flatMap((offer, index) => result?.lanes[index]!.claims.map((each) => this.#run(offer, each)) ?? []),
      );
    });
  }

  #close({ lane: { door }, knocks }: Offer, forMs: number | undefined): void {
    if (forMs === undefined) {
      if (door.knocks === knocks) door.closed = 'full';
      return;
    }
    door.closed = 'rate';
    // No longer than a second, so that a raised limit is soon noticed.
    setTimeout(
      () => {
        this.#lanes.open(door);
        this.#pump();
      },
      Math.min(Math.max(Math.ceil(forMs), MIN_RATE_PAUSE_MS), SECOND),
    ).unref();
  }

  #conclude(offer: Offer, result: LaneResult | undefined): void {
    const { lane, pull } = offer;
    const { claims = [], next, parked = 0, gated = lane.gated } = result ?? {};
    const unused = pull.room - claims.length;
    this.#parts.slots.add(
      offer,
      -unused,
      claims.reduce((sum, claim) => sum + countedBytes(claim), 0),
    );
    const lackedBytes =
      next && pull.bytes === 0 && claims.length + parked === 0 && gated === lane.gated && !lane.door.closed;
    if (pull.due_before && !next) lane.overdueCheckAt = this.#parts.clock.now() + MINUTE;
    Object.assign(lane, {
      gated,
      pulling: false,
      lookahead: Math.min(parked * 2, MAX_LOOKAHEAD),
      running: lane.running + claims.length,
    });
    this.#lanes.resume(lane, next);
    if (unused > 0) this.#lanes.resumeAll(lane.destination.waiting);
    if (lackedBytes) this.#lanes.wait(lane, this.#offers.starved);
    else if (unused > 0 && pull.bytes > 0) this.#lanes.resumeAll(this.#offers.starved);
  }

  async #run(offer: Offer, claim: Claim): Promise<void> {
    const { lane, destination, probe } = offer;
    await this.#parts.run({ claim, destination, probe });
    lane.running--;
    lane.usedAt = performance.now();
    this.#parts.slots.add(offer, -1, -countedBytes(claim));
    this.#lanes.resumeAll(destination.waiting);
    if (lane.gated || claim.concurrency_key) this.wake({ places: [placeOf(claim, claim.due_at)], lines: [claim] });
    this.#lanes.resumeAll(this.#offers.starved);
    this.#pumpSoon();
  }
}

const countedBytes = (claim: Claim) => Math.max(0, claim.payload.length - LIGHT_PAYLOAD_BYTES);
