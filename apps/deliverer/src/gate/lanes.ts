import { comparePositions, type LaneId, laneKey, type Place, type Position } from '@sendwell/core/delivery/wakeups';
import type { Destination } from './destination.ts';
import type { Destinations } from './destinations.ts';
import { QueueDoor } from './queue-door.ts';

export interface Lane {
  id: LaneId;
  destination: Destination;
  door: QueueDoor;
  /** Where work may start. Undefined when there is none that we know of. */
  next: Position | undefined;
  /** Whether its work was last found to need the checks of a queue's limits or of a line. */
  gated: boolean;
  pulling: boolean;
  /** Grows while pulls meet rows that must wait their turn. */
  lookahead: number;
  running: number;
  /** When to look again for work that has been held too long. */
  overdueCheckAt: number;
  usedAt: number;
  waitingIn: Set<Lane> | undefined;
}

export type Round = 'open' | 'gated';

const FORGET_AFTER_MS = 60_000;

const doorKey = (id: LaneId) => `${id.project_id} ${id.queue}`;

/** The lanes that this deliverer knows of. One with work is ready, or in the waiting list of whatever stops it. */
export class Lanes {
  readonly #destinations: Destinations;
  readonly #lanes = new Map<string, Lane>();
  readonly #doors = new Map<string, QueueDoor>();
  /** By project. Maps and sets keep their order, so putting an entry back sends it to the end of the round. */
  readonly #ready = { open: new Map<string, Set<Lane>>(), gated: new Map<string, Set<Lane>>() };

  constructor(destinations: Destinations) {
    this.#destinations = destinations;
  }

  /** Notes that there may be work from this place on. */
  note(place: Place): Lane {
    const lane = this.#lanes.get(laneKey(place)) ?? this.#create(place);
    lane.usedAt = performance.now();
    this.resume(lane, place);
    return lane;
  }

  resume(lane: Lane, from: Position | undefined): void {
    if (from && (!lane.next || comparePositions(from, lane.next) < 0))
      lane.next = { priority: from.priority, due_at: from.due_at };
    if (!lane.next || lane.pulling) return;
    this.wait(lane, this.#readyList(lane.gated ? 'gated' : 'open', lane.id.project_id));
  }

  wait(lane: Lane, list: Set<Lane> | undefined): void {
    if (lane.waitingIn === list) return;
    lane.waitingIn?.delete(lane);
    lane.waitingIn = list?.add(lane);
  }

  resumeAll(list: Set<Lane>): void {
    for (const lane of list) this.resume(lane, undefined);
  }

  /** Gives the project a place in the round of gated pulls, though it may have no lane that is ready. */
  enrol(projectId: string): void {
    this.#readyList('gated', projectId);
  }

  projectsWithGatedWork(): Iterable<string> {
    return this.#ready.gated.keys();
  }

  /** Takes the next ready lane of a round, one project after another, passing over those that are not wanted. */
  takeReady(round: Round, isWanted: (projectId: string) => boolean): Lane | undefined {
    const ready = this.#ready[round];
    for (const [projectId, lanes] of ready) {
      if (!isWanted(projectId)) continue;
      const [lane] = lanes;
      ready.delete(projectId);
      if (!lane) continue;
      this.wait(lane, undefined);
      if (lanes.size > 0) ready.set(projectId, lanes);
      return lane;
    }
    return undefined;
  }

  forgetIdle(): void {
    const idleSince = performance.now() - FORGET_AFTER_MS;
    for (const [key, lane] of this.#lanes) {
      if (lane.usedAt > idleSince || lane.pulling || lane.running > 0) continue;
      this.wait(lane, undefined);
      this.#lanes.delete(key);
      lane.destination.lanes--;
      if (--lane.door.lanes === 0) this.#doors.delete(doorKey(lane.id));
    }
  }

  #readyList(round: Round, projectId: string): Set<Lane> {
    const list = this.#ready[round].get(projectId) ?? new Set();
    this.#ready[round].set(projectId, list);
    return list;
  }

  #create({ project_id, queue, origin }: LaneId): Lane {
    const id = { project_id, queue, origin };
    const destination = this.#destinations.get(project_id, origin);
    const door = this.#doors.get(doorKey(id)) ?? new QueueDoor();
    const lane: Lane = {
      id,
      destination,
      door,
      next: undefined,
      gated: false,
      pulling: false,
      lookahead: 0,
      running: 0,
      overdueCheckAt: 0,
      usedAt: 0,
      waitingIn: undefined,
    };
    destination.lanes++;
    door.lanes++;
    this.#doors.set(doorKey(id), door);
    this.#lanes.set(laneKey(id), lane);
    return lane;
  }
}
