import { SECOND } from '@sendwell/core/time';
import type { ClaimsInFlight } from '@sendwell/deliverer/complete/claims-in-flight';
import type { Executor } from '@sendwell/deliverer/execute/executor';
import type { PendingWorkProbe } from '@sendwell/deliverer/maintenance/pending-work';
import type { Task } from '@sendwell/runtime/tasks';
import type { Sql } from '@sendwell/store/db/sql';
import { claimStopped } from '@sendwell/store/engine/claim-to-end';
import { scanStopped, STOPPED_PER_SCAN, type StoppedEndpoint } from '../store/endpoints/stopped.ts';
import { stoppedOutcome } from './stopped.ts';

/**
 * Ends the work of disabled and deleted endpoints. A fetch ends what it meets, but none meets work that is paused, limited,
 * held or not yet due. Each second this looks at the most recently stopped endpoints, and at the next page of the others.
 */
export function stoppedEndpointsTask(
  sql: Sql,
  pending: PendingWorkProbe,
  inFlight: ClaimsInFlight,
  executor: Executor,
): Task {
  /** Those that have work, in the order of their turns. */
  const busy = new Map<string, StoppedEndpoint>();
  let after: StoppedEndpoint | undefined;
  let scannedAt = -Infinity;

  async function scan(): Promise<void> {
    scannedAt = performance.now();
    if (!(await pending()).any_endpoint_stopped) return;
    const newest = await scanStopped(sql);
    after ??= newest[STOPPED_PER_SCAN - 1];
    const older = after ? await scanStopped(sql, after) : [];
    after = older[STOPPED_PER_SCAN - 1];
    for (const endpoint of [...newest, ...older]) if (endpoint.waiting) busy.set(endpoint.id, endpoint);
  }

  async function run(): Promise<boolean> {
    if (busy.size === 0 || performance.now() - scannedAt > SECOND) await scan();
    const [endpoint] = busy.values();
    if (!endpoint) return false;
    busy.delete(endpoint.id);
    const count = await inFlight.withToken(async (claimant) => {
      const claims = await claimStopped(sql, claimant, endpoint);
      await Promise.all(claims.map((claim) => executor.conclude(claim, stoppedOutcome(endpoint))));
      return claims.length;
    });
    if (count > 0) busy.set(endpoint.id, endpoint);
    return busy.size > 0;
  }

  return { name: 'stopped endpoints', everyMs: SECOND, run };
}
