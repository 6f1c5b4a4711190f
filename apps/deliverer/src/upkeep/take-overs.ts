import type { Claim } from '@sendwell/core/delivery/claim';
import { EXPIRED, type Outcome } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import { HEARTBEAT_TIMEOUT_MS } from '@sendwell/store/engine/heartbeat';
import { takeAbandoned, takeExpired } from '@sendwell/store/engine/take-over';
import type { Sql } from '@sendwell/store/sql';
import type { DelivererContext } from '../context.ts';
import type { Executor } from '../execute/executor.ts';
import type { Custody } from '../custody.ts';
import type { Duty } from './duties.ts';
import type { Heartbeat } from './heartbeat.ts';
import { isWithin, type Lookout } from './lookout.ts';

interface Parts {
  context: DelivererContext;
  sql: Sql;
  custody: Custody;
  executor: Executor;
  heartbeat: Heartbeat;
  lookout: Lookout;
}

/** Ends what no attempt will: work that has expired, and claims that nobody holds. */
export function takeOverDuties({ context, sql, custody, executor, heartbeat, lookout }: Parts): Duty[] {
  async function concludeAll<Taken extends Claim>(
    claims: Taken[],
    outcomeOf: (claim: Taken) => Outcome,
  ): Promise<void> {
    await Promise.all(claims.map((claim) => executor.conclude(claim, outcomeOf(claim))));
    context.wake({ lines: claims });
  }

  const expire = () =>
    custody.withToken(async (claimant) => {
      const claims = await takeExpired(sql, claimant);
      await concludeAll(claims, () => EXPIRED);
      return claims.length > 0;
    });

  const rescue = () =>
    custody.withToken(async (claimant) => {
      const silentForMs = heartbeat.mayRescue ? HEARTBEAT_TIMEOUT_MS : undefined;
      const claims = await takeAbandoned(sql, claimant, { tokensInHand: custody.tokensInHand, silentForMs });
      if (claims.length === 0) return false;
      context.log.warn(
        { count: claims.length, from: [...new Set(claims.map((claim) => claim.taken_from))] },
        'Rescuing abandoned claims',
      );
      await concludeAll(claims, (claim) => ({ type: claim.taken_from === custody.id ? 'handed-back' : 'crashed' }));
      return true;
    });

  return [
    { name: 'expiry', everyMs: SECOND, run: async () => isWithin((await lookout()).expiry_in_ms, 0) && expire() },
    { name: 'rescue', everyMs: SECOND, run: async () => (await lookout()).any_delivering && rescue() },
  ];
}
