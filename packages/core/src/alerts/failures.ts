import type { Claim } from '../delivery/claim.ts';
import type { Settlement } from '../delivery/settle.ts';
import type { Incident } from './built-in.ts';

/** The incident of a delivery that has just failed for good. An alert that fails makes none. */
export function failureOf(claim: Claim, { status, end_reason, end_message }: Settlement): Incident | undefined {
  if (status !== 'failed' || claim.kind === 'alert') return undefined;
  const { id, project_id, origin, queue } = claim;
  const latest = { id, origin, queue, reason: end_reason!, error: end_message! };
  return { project_id, type: 'deliveries.failed', subject: '', facts: { latest } };
}
