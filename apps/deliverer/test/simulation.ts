// Runs real dispatchers against a model of Postgres and of some hosts, in virtual time. There is no sweep.
import { compareCursors, laneKey, laneWakeup } from '@sendwell/core/delivery/wakeups';
import { LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/fetch';
import { Dispatcher } from '@sendwell/deliverer/dispatch/dispatcher';
import { Overflow } from '@sendwell/deliverer/dispatch/overflow';
import TinyQueue from 'tinyqueue';

const queueKey = ({ project_id, queue }) => `${project_id} ${queue}`;
const groupKey = ({ project_id, key }) => `${project_id} ${key}`;
const cursorOf = ({ priority, due_at, id }) => ({ priority, due_at, id });
const indexKey = ({ project_id, queue, origin }) => `${project_id}\0${queue}\0${origin}`;
export const countedBytes = (row) => Math.max(0, row.bytes - LIGHT_PAYLOAD_BYTES);
const push = (map, key, value) => map.get(key)?.push(value) ?? map.set(key, [value]);

/** A linear congruential generator: the same seed gives the same run. */
export function seeded(seed) {
  let state = Math.imul(seed, 2654435761) >>> 0;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** Does what the two fetches and the hand-over do in SQL. Like them, it takes a rate's grant on trust. */
class Store {
  lanes = new Map();
  queues = new Map();
  #lanesOfQueue = new Map();
  #busyKeys = new Set();
  #blocked = new Map();

  limitsOf(id) {
    if (!this.queues.has(queueKey(id))) this.queues.set(queueKey(id), { generation: null, running: 0, log: null });
    return this.queues.get(queueKey(id));
  }

  wakeupFor(row) {
    return { ...laneWakeup(row, row.due_at), keyed: !!row.key, generation: this.limitsOf(row).generation };
  }

  headsOf(id, limit) {
    const heads = [];
    for (const rows of this.#lanesOfQueue.get(queueKey(id)) ?? [])
      if (rows.length > 0 && heads.push(this.wakeupFor(rows[0])) === limit) break;
    return heads;
  }

  scan({ after, limit }) {
    const heads = [...this.lanes.values()].flatMap(([head]) => (head && indexKey(head) > indexKey(after) ? head : []));
    heads.sort((a, b) => (indexKey(a) < indexKey(b) ? -1 : 1));
    return heads.slice(0, limit).map((head) => ({ ...this.wakeupFor(head), paused: this.limitsOf(head).paused }));
  }

  enqueue(row) {
    if (!this.lanes.has(laneKey(row))) {
      this.lanes.set(laneKey(row), []);
      push(this.#lanesOfQueue, queueKey(row), this.lanes.get(laneKey(row)));
    }
    const rows = this.lanes.get(laneKey(row));
    rows.splice(rows.findLastIndex((other) => compareCursors(other, row) < 0) + 1, 0, row);
    return this.wakeupFor(row);
  }

  fetch({ reservations, queues }, now) {
    const results = new Map(reservations.map(({ request }) => [request, { claims: [], next: undefined }]));
    const requests = queues ?? reservations.map(({ request }) => ({ ...request, lanes: [request] }));
    const learned = requests.flatMap((request) => this.#fetchQueue(request, results, !!queues, now));
    return { lanes: [...results.values()], queues: learned };
  }

  /** Gives the wake-ups of the hand-over. */
  complete(row) {
    const limits = this.limitsOf(row);
    limits.running--;
    this.#busyKeys.delete(groupKey(row));
    const head = row.key && this.#blocked.get(groupKey(row))?.splice(0);
    const released = (head || []).map((each) => ({ ...this.enqueue(each), id: each.id }));
    return [...released, ...(limits.parallelism && !limits.paused ? this.headsOf(row, 16) : [])];
  }

  #fetchQueue({ project_id, queue, grant, lanes }, results, isLimited, now) {
    const limits = this.limitsOf({ project_id, queue });
    const { generation, paused = false, parallelism, rate = null } = limits;
    const isCurrent = grant?.generation === generation && grant?.last_at === (limits.log?.last_at ?? null);
    const byRate = rate ? (isCurrent ? grant.allowance : 0) : Infinity;
    const mayClaim = !paused && (isLimited || generation === null);
    let allowance = mayClaim ? Math.min(byRate, (parallelism ?? Infinity) - limits.running) : 0;

    const isInRange = (row, lane) =>
      compareCursors(row, lane) >= 0 || (row.priority > lane.priority && lane.only !== 'exact');
    const candidates = lanes.flatMap((lane) => {
      const rows = this.lanes.get(laneKey(lane));
      const seen = [];
      const isLeft = lane.only === 'overdue' || (paused && isLimited);
      const limit = isLeft ? 0 : Math.min(lane.room, Math.max(0, allowance)) + lane.lookahead + 1;
      for (let index = 0; index < rows.length && seen.length < limit; index++)
        if (isInRange(rows[index], lane)) seen.push(rows[index]);
      results.get(lane).next = limit > 0 && seen.length === limit ? cursorOf(seen.at(-1)) : undefined;
      return seen.map((row) => ({ row, lane }));
    });
    let started = 0;
    for (const { row, lane } of candidates.sort((a, b) => compareCursors(a.row, b.row))) {
      const result = results.get(lane);
      const rows = this.lanes.get(laneKey(lane));
      result.keyed ||= !!row.key;
      const fits = countedBytes(row) === 0 || (result.bytes = (result.bytes ?? 0) + countedBytes(row)) <= lane.bytes;
      if (row.key && isLimited && mayClaim && this.#busyKeys.has(groupKey(row))) {
        push(this.#blocked, groupKey(row), ...rows.splice(rows.indexOf(row), 1));
        result.blocked = (result.blocked ?? 0) + 1;
      } else if (allowance > 0 && fits && result.claims.length < lane.room && (isLimited || !row.key)) {
        result.claims.push(...rows.splice(rows.indexOf(row), 1));
        if (row.key) this.#busyKeys.add(groupKey(row));
        [allowance, started] = [allowance - 1, started + 1];
      } else if (!result.next || compareCursors(row, result.next) <= 0)
        Object.assign(result, { next: cursorOf(row), needsBytes: countedBytes(row) });
    }
    limits.running += started;
    if (rate && started > 0) limits.log = { state: grant.state, last_count: started, last_at: now };
    if (!isLimited) return generation === null ? [] : { project_id, queue, generation };
    const vacancies = parallelism ? parallelism - limits.running : null;
    return { project_id, queue, generation, details: { paused, vacancies, rate, log: limits.log, now } };
  }
}

/**
 * `respond(row, now)` gives `{ms, status}`, where no status means a timeout. Whatever is not a 200 is retried about a
 * second later. `random` gives numbers from 0 to 1, and decides delays and who gets each wake-up.
 */
export function simulate({ random, respond, deliverers = 1, slots = 2500, failFetches = 0, maxUntried }) {
  const store = new Store();
  const events = new TinyQueue([], (a, b) => a.at - b.at || a.serial - b.serial);
  const nodes = Array.from({ length: deliverers }, () => ({
    dispatcher: new Dispatcher(slots, new Overflow(maxUntried)),
    timerAt: Infinity,
    bytes: 0,
  }));
  const world = {
    store,
    nodes,
    now: 0,
    starts: [],
    succeeded: 0,
    fetches: 0,
    scans: 0,
    eventCount: 0,
    peakSlots: 0,
    peakBytes: 0,
  };
  let serial = 0;
  const after = (ms, run) => events.push({ at: world.now + ms, serial: serial++, run });
  const roundTrip = () => 0.5 + random() * 2;

  function dispatch(node) {
    const { dispatcher } = node;
    for (const fetch of dispatcher.takeFetches(world.now)) makeFetch(node, fetch);
    for (const scan of dispatcher.overflow.takeScans(world.now)) makeScan(node, scan);
    world.peakSlots = Math.max(world.peakSlots, dispatcher.capacity.used);
    const at = dispatcher.nextTimerAt(world.now);
    if (at >= node.timerAt) return;
    node.timerAt = at;
    after(at - world.now, () => {
      if (node.timerAt === at) node.timerAt = Infinity;
      dispatch(node);
    });
  }

  function wake(wakeups, node = nodes[Math.floor(random() * deliverers)]) {
    for (const wakeup of wakeups) node.dispatcher.wake(wakeup);
    dispatch(node);
  }

  function makeFetch(node, fetch) {
    after(roundTrip(), () => runFetch(node, fetch));
  }

  function makeScan(node, scan) {
    world.scans++;
    const heads = random() < failFetches ? undefined : store.scan(scan);
    after(roundTrip(), () => {
      node.dispatcher.scanned(scan, heads, world.now);
      dispatch(node);
    });
  }

  function runFetch(node, fetch) {
    world.fetches++;
    // As the fetcher does, aim a probe at the newest row whose URL is not suspect.
    for (const { purpose, lane, request } of fetch.reservations) {
      if (purpose !== 'explore') continue;
      const { suspectUrls } = lane.destination;
      const probe = store.lanes.get(laneKey(request)).findLast((row) => !suspectUrls.includes(row.url));
      Object.assign(request, probe ? cursorOf(probe) : { priority: -Infinity });
    }
    const result = random() < failFetches ? undefined : store.fetch(fetch, world.now);
    for (const row of result?.lanes.flatMap(({ claims }) => claims) ?? []) {
      row.startedAt ??= world.now;
      world.starts.push({ row, at: world.now });
    }
    after(roundTrip(), () => {
      for (const running of node.dispatcher.fetched(fetch, result, world.now)) attempt(node, running);
      node.dispatcher.started(fetch, world.now);
      dispatch(node);
    });
  }

  function attempt(node, running) {
    const row = running.claim;
    const { ms, status } = respond(row, world.now);
    world.peakBytes = Math.max(world.peakBytes, (node.bytes += countedBytes(row)));
    after(ms, () => {
      node.dispatcher.observe(running, status ? { status } : { error: 'Timed out', isOutage: true }, world.now);
      const next = row.key && status === 200 && node.dispatcher.takeFetchAfter([row], world.now);
      after(roundTrip(), () => {
        const wakeups = store.complete(row);
        if (next) runFetch(node, next);
        if (status === 200) world.succeeded++;
        else
          after(500 + random() * 1000, () =>
            wake([store.enqueue(Object.assign(row, { due_at: Math.ceil(world.now) }))]),
          );
        node.bytes -= countedBytes(row);
        node.dispatcher.ended(running, world.now);
        wake(wakeups, node);
      });
    });
  }

  return Object.assign(world, {
    wake,
    at: (time, run) => after(time - world.now, run),
    setLimits(id, limits) {
      Object.assign(store.limitsOf(id), limits, { generation: ++serial });
      wake(store.headsOf(id));
    },
    /** Accepts rows now, with one wake-up for all of them. */
    accept(rows) {
      const defaults = { project_id: 'p', queue: 'q', origin: 'host', priority: 0, bytes: 0 };
      const complete = rows.map((row) => ({ ...defaults, ...row, id: String(++serial).padStart(9, '0') }));
      for (const row of complete) {
        Object.assign(row, { due_at: Math.floor(world.now), acceptedAt: world.now, payload: { length: row.bytes } });
        row.url ??= row.origin;
      }
      wake(complete.map((row) => store.enqueue(row)));
      return complete;
    },
    runUntil(time) {
      while (events.peek()?.at <= time) {
        const { at, run } = events.pop();
        world.now = at;
        world.eventCount++;
        run();
      }
      world.now = time;
    },
  });
}
