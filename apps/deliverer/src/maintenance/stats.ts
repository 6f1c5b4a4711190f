import { addTallies, FINE, pruneTallies, sampleBacklog, type Tally } from '@sendwell/store/overview/tallies';
import type { SettlementListener } from '../attempt-log.ts';
import type { DelivererContext } from '../context.ts';

/** Beyond this many between two writes, further destinations count in the totals only. */
const MAX_DESTINATIONS = 2000;
/** While Postgres is away, the oldest tallies beyond this are dropped. */
const MAX_UNWRITTEN = 10_000;

const emptyTally = (at: number, project_id: string, origin: string): Tally => ({
  at,
  project_id,
  origin,
  succeeded: 0,
  retried: 0,
  failed: 0,
  attempts: 0,
  lag_ms: 0,
  max_lag_ms: null,
  duration_ms: 0,
  error: null,
  error_delivery_id: null,
  error_at: null,
});

/** Counts settlements in memory for the console's overview, and writes the counts at each run. */
export function startStats({ store: { db, clock } }: Pick<DelivererContext, 'store'>) {
  let unwritten: Tally[] = [];
  let step = 0;
  let upkeptStep = 0;
  /** The tallies of `step` by project and origin. Two look-ups cost less than joining a key. */
  const open = new Map<string, Map<string, Tally>>();

  const stepOf = (now: number) => now - (now % FINE.traffic);

  function tallyFor(projectId: string, origin: string): Tally {
    let ofProject = open.get(projectId);
    const known = ofProject?.get(origin);
    if (known) return known;
    if (origin && unwritten.length >= MAX_DESTINATIONS) return tallyFor('', '');
    if (!ofProject) open.set(projectId, (ofProject = new Map<string, Tally>()));
    const tally = emptyTally(step, projectId, origin);
    ofProject.set(origin, tally);
    unwritten.push(tally);
    return tally;
  }

  const listener: SettlementListener = (claim, { status, attempt, end_message }) => {
    if (!attempt && status !== 'failed') return;
    const now = clock.now();
    if (stepOf(now) !== step) {
      step = stepOf(now);
      open.clear();
    }
    const tally = tallyFor(claim.project_id, claim.origin);
    if (attempt) {
      const lag = Math.max(0, attempt.started_at - claim.due_at);
      tally.attempts++;
      tally.lag_ms += lag;
      tally.max_lag_ms = Math.max(tally.max_lag_ms ?? 0, lag);
      tally.duration_ms += attempt.finished_at - attempt.started_at;
      if (attempt.succeeded) return void tally.succeeded++;
    }
    if (status === 'failed') tally.failed++;
    else if (status !== 'cancelled') tally.retried++;
    tally.error = attempt?.error ?? end_message ?? null;
    tally.error_delivery_id = claim.id;
    tally.error_at = now;
  };

  async function write(): Promise<void> {
    const tallies = unwritten;
    unwritten = [];
    open.clear();
    try {
      await addTallies(db, tallies);
    } catch (error) {
      unwritten = [...tallies, ...unwritten].slice(-MAX_UNWRITTEN);
      throw error;
    }
  }

  async function run(): Promise<void> {
    if (unwritten.length > 0) await write();
    const now = clock.now();
    if (stepOf(now) === upkeptStep) return;
    upkeptStep = stepOf(now);
    await sampleBacklog(db, now);
    await pruneTallies(db);
  }

  return { listener, run };
}
