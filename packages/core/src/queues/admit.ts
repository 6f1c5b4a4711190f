import { comparePositions, type Place, type Position } from '../delivery/wakeups.ts';

/** Slots bound small payloads. Only what a payload holds beyond this size counts against a budget of bytes. */
export const LIGHT_PAYLOAD_BYTES = 16 * 1024;

/** One pull takes at most this many counted bytes, and one more payload. */
export const PULL_BYTES = 8 * 1024 * 1024;

/** A deliverer's offer to take work from one lane, from a position on. */
export interface LanePull extends Place {
  room: number;
  bytes: number;
  /** How many rows to look at beyond `room`, to get past those that must wait their turn. */
  lookahead: number;
  /** Only work that fell due before this. */
  due_before?: number;
}

export interface Candidate extends Position {
  lane: number;
  id: string;
  concurrency_key: string;
  bytes: number;
  /** False when it is in a line, and that line is busy or has another row at its front. */
  has_turn: boolean;
}

export interface Admission {
  claim: Candidate[];
  park: Candidate[];
  /** For each lane, the first candidate that stays queued. */
  left: Map<number, Candidate>;
}

/** Chooses what starts, best first, within each lane's room and each queue's allowance, and one for each key. */
export function admit(lanes: LanePull[], candidates: Candidate[], allowances: Map<string, number>): Admission {
  const admission: Admission = { claim: [], park: [], left: new Map() };
  const taken = lanes.map(() => ({ rows: 0, bytes: 0 }));
  const allowed = new Map(allowances);
  const startedKeys = new Set<string>();
  let bytes = 0;
  for (const candidate of candidates.toSorted(comparePositions)) {
    const [lane, used] = [lanes[candidate.lane]!, taken[candidate.lane]!];
    const allowance = allowed.get(lane.queue) ?? Infinity;
    const fits = used.rows < lane.room && (candidate.bytes === 0 || (used.bytes < lane.bytes && bytes < PULL_BYTES));
    if (!candidate.has_turn || startedKeys.has(candidate.concurrency_key)) {
      admission.park.push(candidate);
    } else if (fits && allowance > 0 && !admission.left.has(candidate.lane)) {
      admission.claim.push(candidate);
      allowed.set(lane.queue, allowance - 1);
      if (candidate.concurrency_key) startedKeys.add(candidate.concurrency_key);
      used.rows++;
      used.bytes += candidate.bytes;
      bytes += candidate.bytes;
    } else if (!admission.left.has(candidate.lane)) {
      admission.left.set(candidate.lane, candidate);
    }
  }
  return admission;
}
