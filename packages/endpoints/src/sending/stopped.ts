import type { Outcome } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import type { Engine } from '@sendwell/http/add-on';
import type { Step } from '@sendwell/runtime/tasks';
import { claimStopped, scanStopped, STOPPED_PER_SCAN, type StoppedEndpoint } from '../store/endpoints/stopped.ts';

/** How the work of an endpoint ends that is disabled, or else is deleted. */
export const stoppedOutcome = (endpoint?: { status: string; disabled_reason: string | null }): Outcome =>
  endpoint?.status === 'disabled'
    ? {
        type: 'abandoned',
        reason: 'endpoint-disabled',
        message: `Its endpoint is disabled. ${endpoint.disabled_reason}`,
      }
    : { type: 'withdrawn', reason: 'cancelled-by-admin', message: 'Its endpoint was deleted' };

/**
 * Ends the work of disabled and deleted endpoints. A fetch ends what it meets, but none meets work that is paused, limited,
 * held or not yet due. Each second this looks at the most recently stopped endpoints, and at the next page of the others.
 */
export function endStoppedWork({ sql, endWork }: Engine): Step {
  /** Those that have work, in the order of their turns. */
  const busy = new Map<string, StoppedEndpoint>();
  let after: StoppedEndpoint | undefined;
  let scannedAt = -Infinity;

  async function scan(): Promise<void> {
    scannedAt = performance.now();
    const newest = await scanStopped(sql);
    after ??= newest[STOPPED_PER_SCAN - 1];
    const older = after ? await scanStopped(sql, after) : [];
    after = older[STOPPED_PER_SCAN - 1];
    for (const endpoint of [...newest, ...older]) if (endpoint.waiting) busy.set(endpoint.id, endpoint);
  }

  return async () => {
    if (busy.size === 0 || performance.now() - scannedAt > SECOND) await scan();
    const [endpoint] = busy.values();
    if (!endpoint) return false;
    busy.delete(endpoint.id);
    const count = await endWork((claimant) => claimStopped(sql, claimant, endpoint), stoppedOutcome(endpoint));
    if (count > 0) busy.set(endpoint.id, endpoint);
    return busy.size > 0;
  };
}
