import type { Cursor } from '@sendwell/core/delivery/wakeups';
import { FETCH_BYTES, type LaneRequest, type QueueRequest } from '@sendwell/core/queues/fetch';
import type { Capacity, Share } from './capacity.ts';
import type { Lane } from './lane.ts';
import { portions } from './portions.ts';
import type { Pick, Purpose, ReadyLanes } from './ready-lanes.ts';
import type { Throttle } from './throttle.ts';

/** Small enough that a lane which arrives meanwhile waits only milliseconds, large enough to spread a statement's cost. */
const ROWS_PER_FETCH = 512;
const LANES_PER_FETCH = 256;
const LOOKAHEAD_PER_FETCH = 512;

/** Before every row. */
const LANE_START: Cursor = { priority: 2 ** 31 - 1, due_at: 0 };

/** Slots and bytes set aside for one lane while Postgres is asked for its work. */
export interface Reservation extends Share {
  lane: Lane;
  purpose: Purpose;
  request: LaneRequest;
  /** The lane's cursor before the fetch. */
  cursor: Cursor;
  /** For `explore`: where to look for the probe. Whoever makes the fetch moves the request to it. */
  exploreFrom?: Cursor;
}

export interface Fetch {
  reservations: Reservation[];
  /** Set for a limited fetch. It holds the reservations' requests, in their order. */
  queues?: QueueRequest[];
  /** The throttles that stay closed until it has ended. */
  throttles: Throttle[];
  /** Whether it shares the round trip of a hand-over. */
  followsHandOver?: boolean;
}

function reserveOne({ lane, purpose }: Pick, capacity: Capacity, now: number): Reservation {
  const { destination, throttle } = lane;
  const cursor = lane.cursor!;
  // Another deliverer may know of older work, and a queue's limits must go to that first.
  const from = throttle.generation !== null && !lane.wasFetched ? LANE_START : cursor;
  const only = purpose === 'overdue' ? purpose : purpose === 'explore' ? 'exact' : undefined;
  const request: LaneRequest = {
    ...lane.id,
    ...from,
    room: 1,
    bytes: lane.needsBytes,
    lookahead: 0,
    only,
  };
  const unproven = destination.trust === 'responsive' && purpose === 'work' ? undefined : { slots: 0, bytes: 0 };
  const reservation: Reservation = { lane, purpose, request, cursor, destination, unproven };
  if (purpose === 'explore') {
    reservation.exploreFrom = lane.unexploredFrom;
    destination.unexplored = lane.unexploredFrom = undefined;
    destination.exploredAt = now;
    destination.hasWorkingRoute = false;
  }
  capacity.add(reservation, 1, request.bytes);
  if (purpose === 'work') destination.rate.spend(1, now);
  if (throttle.generation !== null) throttle.lanesPicked++;
  lane.cursor = undefined;
  lane.isFetching = true;
  lane.wasFetched ||= !only;
  return reservation;
}

/** Every lane has room for its next row already. This gives it as much more as it can use, up to its portion of a fetch. */
function topUp(reservation: Reservation, portion: number, capacity: Capacity, now: number): void {
  const { lane, purpose, request } = reservation;
  const { destination, throttle } = lane;
  const bytes = Math.min(Math.ceil(FETCH_BYTES * portion), capacity.bytesFor(destination));
  request.bytes += bytes;
  capacity.add(reservation, 0, bytes);
  if (purpose === 'explore') return;
  request.lookahead = Math.min(lane.lookahead, Math.ceil(LOOKAHEAD_PER_FETCH * portion));
  if (purpose === 'probe') return;
  const wanted = Math.min(Math.ceil(ROWS_PER_FETCH * portion), throttle.allowance(now)) - 1;
  const ownRoom = purpose === 'work' ? destination.room(now) : destination.limit - destination.slots;
  const more = Math.max(0, Math.min(wanted, ownRoom, capacity.roomFor(destination)));
  request.room += more;
  capacity.add(reservation, more, 0);
  if (purpose === 'work') destination.rate.spend(more, now);
}

function limitedFetch(all: Reservation[], now: number): Fetch {
  const byQueue = new Map<Throttle, Reservation[]>();
  for (const reservation of all) {
    const { throttle } = reservation.lane;
    if (!byQueue.get(throttle)?.push(reservation)) byQueue.set(throttle, [reservation]);
  }
  const queues = [...byQueue].map(([throttle, own]): QueueRequest => {
    const { project_id, queue } = own[0]!.lane.id;
    return { project_id, queue, grant: throttle.grant(now), lanes: own.map((each) => each.request) };
  });
  return { reservations: [...byQueue.values()].flat(), queues, throttles: [] };
}

/**
 * Reserves room for the next lanes. It gives a fetch for the unlimited ones and one for the limited, if there are any.
 * `size` is 1 for a whole fetch.
 */
export function planFetches(ready: ReadyLanes, capacity: Capacity, size: number, now: number): Fetch[] {
  const reservations: Reservation[] = [];
  for (let pick, bytes = 0; reservations.length < LANES_PER_FETCH * size && bytes < FETCH_BYTES * size;) {
    if (!(pick = ready.next(now))) break;
    bytes += pick.lane.needsBytes;
    reservations.push(reserveOne(pick, capacity, now));
  }
  return fetchesFor(reservations, capacity, size, now);
}

/** Reserves slots for the limited lanes whose groups are being handed over. The cursors are those of the ending claims. */
export function planFetchAfter(
  ending: Map<Lane, Cursor>,
  ready: ReadyLanes,
  capacity: Capacity,
  now: number,
): Fetch | undefined {
  const reservations: Reservation[] = [];
  for (const [lane, cursor] of ending) {
    if (reservations.length === ROWS_PER_FETCH || !ready.admitsAtOnce(lane, now)) continue;
    lane.rewind(cursor);
    reservations.push(reserveOne({ lane, purpose: 'work' }, capacity, now));
  }
  const [fetch] = fetchesFor(reservations, capacity, 1, now);
  return fetch && { ...fetch, followsHandOver: true };
}

function fetchesFor(reservations: Reservation[], capacity: Capacity, size: number, now: number): Fetch[] {
  portions(reservations.map(({ destination }) => destination)).forEach((portion, index) =>
    topUp(reservations[index]!, portion * size, capacity, now),
  );

  const unlimited = reservations.filter(({ lane }) => !lane.isLimited);
  const limited = reservations.filter(({ lane }) => lane.isLimited);
  const fetches: Fetch[] = [
    ...(unlimited.length > 0 ? [{ reservations: unlimited, throttles: [] }] : []),
    ...(limited.length > 0 ? [limitedFetch(limited, now)] : []),
  ];
  for (const fetch of fetches) {
    const throttles = [...new Set(fetch.reservations.map(({ lane }) => lane.throttle))];
    fetch.throttles = throttles.filter((throttle) => throttle.generation !== null);
    for (const throttle of fetch.throttles) throttle.fetchStarted();
  }
  return fetches;
}
