// A wake-up is a hint that something can be done. It is safe to lose, repeat or delay, because Postgres decides what runs.

/** A lane is the work of one project's queue for one destination. Work is fetched lane by lane. */
export interface LaneId {
  project_id: string;
  queue: string;
  origin: string;
}

/** A position in a lane. Higher priority goes first, then the earlier due time, and then the lower id. */
export interface Cursor {
  priority: number;
  due_at: number;
  id?: string;
}

/** The lane may have queued work from this cursor on. */
export interface LaneWakeup extends LaneId, Cursor {
  /** The project's customer whose lane it is, if any. It never changes, and decides only whose share the work takes. */
  tenant?: string | null | undefined;
  /** Whether that work has concurrency keys. */
  keyed?: boolean;
  /** When the queue's limits were last edited. Null if it has none, and undefined if the sender does not know. */
  generation?: number | null;
  /** It names no lane, but a queue with more lanes than the sender could hold. They have to be read from Postgres. */
  overflows?: true;
}

/**
 * One queue's part of a concurrency group, whose deliveries run one at a time. A group is the deliveries that share a
 * concurrency key or, with `group_key` empty, those without a key in one ordered queue.
 */
export interface Group {
  project_id: string;
  queue: string;
  group_key: string;
}

export interface Timer {
  id: string;
  due_at: number;
}

export interface Wakeups {
  lanes?: LaneWakeup[];
  /** Groups whose head may be blocked although nothing of the group runs. */
  groups?: Group[];
  timers?: Timer[];
}

export const laneKey = (lane: LaneId) => `${lane.project_id} ${lane.origin} ${lane.queue}`;

export function compareCursors(a: Cursor, b: Cursor): number {
  const [first, second] = [a.id ?? '', b.id ?? ''];
  return b.priority - a.priority || a.due_at - b.due_at || (first < second ? -1 : Number(first > second));
}

// Wake-ups go to Redis, so these copy the fields that they need and never pass on a whole row. Only a lane
// that is its own queue, as an endpoint's is, belongs to one tenant.
export const laneWakeup = (
  { project_id, queue, origin, tenant, priority }: Omit<LaneWakeup, 'due_at'>,
  due_at: number,
): LaneWakeup => ({ project_id, queue, origin, tenant: (queue === origin && tenant) || undefined, priority, due_at });

export const groupOf = ({ project_id, queue }: Omit<Group, 'group_key'>, group_key: string): Group => ({
  project_id,
  queue,
  group_key,
});

/** Keeps the earlier cursor, and the later generation of the queue. */
const mergeLane = (known: LaneWakeup, wakeup: LaneWakeup): LaneWakeup => ({
  ...(compareCursors(wakeup, known) < 0 ? wakeup : known),
  keyed: wakeup.keyed || known.keyed,
  generation: wakeup.generation === undefined ? known.generation : wakeup.generation,
});

/** Leaves one wake-up for each lane. */
function mergeLanes(wakeups: LaneWakeup[]): LaneWakeup[] {
  const merged = new Map<string, LaneWakeup>();
  for (const wakeup of wakeups) {
    const key = laneKey(wakeup);
    const known = merged.get(key);
    merged.set(key, known ? mergeLane(known, wakeup) : wakeup);
  }
  return [...merged.values()];
}

export function mergeWakeups(all: Wakeups[]): Required<Wakeups> {
  const groups = all.flatMap((each) => each.groups ?? []);
  return {
    lanes: mergeLanes(all.flatMap((each) => each.lanes ?? [])),
    groups: [...new Map(groups.map((each) => [`${each.project_id}\n${each.queue}\n${each.group_key}`, each])).values()],
    timers: all.flatMap((each) => each.timers ?? []),
  };
}
