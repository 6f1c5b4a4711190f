// Hints that something can be done. Each is safe to lose, repeat or get late: Postgres decides what runs.

/** Due work is pulled one lane at a time: a project's queue, towards one destination. */
export interface LaneId {
  project_id: string;
  queue: string;
  origin: string;
}

/** Within a lane, higher priority goes first, then earlier due time. */
export interface Position {
  priority: number;
  due_at: number;
}

/** There may be queued work in this lane, from this position on. */
export type Place = LaneId & Position;

/** Work that goes one at a time: it shares a concurrency key, or has none in an ordered queue. */
export interface Line {
  project_id: string;
  queue: string;
  concurrency_key: string;
}

export interface Timer {
  id: string;
  due_at: number;
}

export interface Wakeups {
  places?: Place[];
  /** Lines whose front may have changed. */
  lines?: Line[];
  timers?: Timer[];
}

export const laneKey = (lane: LaneId) => `${lane.project_id} ${lane.origin} ${lane.queue}`;

export const lineKey = (line: Line) => `${line.project_id}\n${line.queue}\n${line.concurrency_key}`;

export const lineOf = ({ project_id, queue, concurrency_key }: Line): Line => ({ project_id, queue, concurrency_key });

export const placeOf = ({ project_id, queue, origin, priority }: Omit<Place, 'due_at'>, due_at: number): Place => ({
  project_id,
  queue,
  origin,
  priority,
  due_at,
});

export const comparePositions = (a: Position, b: Position) => b.priority - a.priority || a.due_at - b.due_at;

/** Keeps the first place of each lane. */
export function firstPlaces(places: Iterable<Place>): Place[] {
  const first = new Map<string, Place>();
  for (const place of places) {
    const key = laneKey(place);
    const known = first.get(key);
    if (!known || comparePositions(place, known) < 0) first.set(key, place);
  }
  return [...first.values()];
}

/** The wake-ups for rows that have just begun to wait. */
export function wakeupsFor<Row extends LaneId & { id: string; priority: number }>(
  rows: Row[],
  now: number,
  dueAtOf: (row: Row) => number,
): Wakeups {
  const places: Place[] = [];
  const timers: Timer[] = [];
  for (const row of rows) {
    const due_at = dueAtOf(row);
    if (due_at > now) timers.push({ id: row.id, due_at });
    else places.push(placeOf(row, due_at));
  }
  return { places: firstPlaces(places), timers };
}

export const mergeWakeups = (all: Wakeups[]): Required<Wakeups> => ({
  places: firstPlaces(all.flatMap((each) => each.places ?? [])),
  lines: [...new Map(all.flatMap((each) => each.lines ?? []).map((line) => [lineKey(line), line])).values()],
  timers: all.flatMap((each) => each.timers ?? []),
});
