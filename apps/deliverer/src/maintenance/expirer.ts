import { EXPIRED } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import type { Task } from '@sendwell/runtime/tasks';
import type { Sql } from '@sendwell/store/db/sql';
import { claimExpired } from '@sendwell/store/engine/claim-to-end';
import type { ClaimsInFlight } from '../complete/claims-in-flight.ts';
import type { Executor } from '../execute/executor.ts';
import { isWithin, type PendingWorkProbe } from './pending-work.ts';

/** Fails waiting work whose `expires_at` has passed. */
export const expirerTask = (
  sql: Sql,
  pending: PendingWorkProbe,
  inFlight: ClaimsInFlight,
  executor: Executor,
): Task => ({
  name: 'expirer',
  everyMs: SECOND,
  run: async () =>
    isWithin((await pending()).expiry_in_ms, 0) &&
    inFlight.withToken(async (claimant) => {
      const claims = await claimExpired(sql, claimant);
      await Promise.all(claims.map((claim) => executor.conclude(claim, EXPIRED)));
      return claims.length > 0;
    }),
});
