import type { Outcome } from '@sendwell/core/delivery/settle';

/** How the work of an endpoint ends that is disabled, or else is deleted. */
export const stoppedOutcome = (endpoint?: { status: string; disabled_reason: string | null }): Outcome =>
  endpoint?.status === 'disabled'
    ? {
        type: 'abandoned',
        reason: 'endpoint-disabled',
        message: `Its endpoint is disabled. ${endpoint.disabled_reason}`,
      }
    : { type: 'withdrawn', reason: 'cancelled-by-admin', message: 'Its endpoint was deleted' };
