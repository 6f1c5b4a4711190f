import type { Outcome } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import type { Log } from '@sendwell/runtime/log';
import type { Step } from '@sendwell/runtime/tasks';
import type { Sql } from '@sendwell/store/db/sql';
import { type AbandonedClaim, claimAbandoned } from '@sendwell/store/engine/claim-to-end';
import { type Beat, forgetDeliverers } from '@sendwell/store/engine/heartbeat';
import type { ClaimsInFlight } from '../complete/claims-in-flight.ts';
import type { Executor } from '../execute/executor.ts';
import type { Heartbeat } from './heartbeat.ts';

/** A claim that was on its way can commit this long after its deliverer died, or gave up waiting for it. */
const WATCH_FOR_MS = 12 * SECOND;
/** With no reason to suspect any, abandoned claims are looked for this seldom. */
const ROUTINE_MS = 30 * SECOND;

interface Parts {
  sql: Sql;
  log: Log;
  inFlight: ClaimsInFlight;
  executor: Executor;
  heartbeat: Heartbeat;
  /** A deliverer has died, and with it what only it knew. */
  onDeath: () => void;
}

/** The attempt is taken to have ended with its deliverer's last heartbeat. */
function crashOf({ last_started_at, attempts_made, due_at, taken_from }: AbandonedClaim, dead: Beat[] = []): Outcome {
  // A claim that was made only to end the row has no start, or that of the attempt before its retry.
  if (last_started_at === null || (attempts_made > 0 && last_started_at < due_at)) return { type: 'crashed' };
  const lastBeat = dead.find(({ id }) => id === taken_from)?.at ?? 0;
  const started_at = Math.floor(last_started_at);
  return { type: 'crashed', interrupted: { started_at, finished_at: Math.max(started_at, Math.floor(lastBeat)) } };
}

/** Ends the claims that nobody is working on: those of dead deliverers, and our own whose fetch seemed to fail. */
export function rescuer({ sql, log, inFlight, executor, heartbeat, onDeath }: Parts): Step {
  let knownDead = new Set<string>();
  let watchUntil = 0;
  let routineAt = 0;

  return async () => {
    const [dead, now] = [heartbeat.dead, performance.now()];
    const hasNewDeath = dead?.some(({ id }) => !knownDead.has(id));
    if (dead) knownDead = new Set(dead.map(({ id }) => id));
    if (hasNewDeath) onDeath();
    if (hasNewDeath || inFlight.mayHaveLostClaims) watchUntil = now + WATCH_FOR_MS;
    inFlight.mayHaveLostClaims = false;
    if (now >= watchUntil && (!dead || now < routineAt)) return false;

    const count = await inFlight.withToken(async (claimant) => {
      const claims = await claimAbandoned(sql, claimant, { tokensInFlight: inFlight.tokens, dead });
      const from = [...new Set(claims.map((claim) => claim.taken_from))];
      if (claims.length > 0) log.warn({ count: claims.length, from }, 'Rescuing abandoned claims');
      const isOwn = (claim: { taken_from: string }) => claim.taken_from === inFlight.delivererId;
      await Promise.all(
        claims.map((claim) => executor.conclude(claim, isOwn(claim) ? { type: 'handed-back' } : crashOf(claim, dead))),
      );
      return claims.length;
    });
    if (count > 0) return true;
    if (dead && now >= routineAt) {
      routineAt = now + ROUTINE_MS;
      if (dead.length > 0) await forgetDeliverers(sql, dead);
    }
    return false;
  };
}
