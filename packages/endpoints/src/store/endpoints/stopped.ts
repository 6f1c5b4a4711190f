// An endpoint is stopped while it is disabled or deleted. Its row says so for as long as it may have work, so any
// deliverer can go on ending that work, whichever process dies.
import type { Claim } from '@sendwell/core/delivery/claim';
import type { WAITING } from '@sendwell/core/delivery/model';
import { prepared, type Sql } from '@sendwell/store/db/sql';
import type { Claimant } from '@sendwell/store/engine/claim-sql';
import { claimStatement } from '@sendwell/store/engine/claim-to-end';
import { laneNameOf } from '@sendwell/store/engine/endpoint-lane';

export const STOPPED_PER_SCAN = 200;

export interface StoppedEndpoint {
  id: string;
  project_id: string;
  status: string;
  disabled_reason: string | null;
  /** As text, which keeps its microseconds. */
  stopped_at: string;
  /** The status of some of its waiting work. Null if it has none. */
  waiting: (typeof WAITING)[number] | null;
}

// Scheduled and blocked work goes first, because ending a group's head would release the next row into the queue.
const waitingStatus = `coalesce(${['scheduled', 'blocked', 'queued']
  .map(
    (status) => `(
      SELECT status FROM work WHERE status = '${status}' AND project_id = e.project_id AND queue = ${laneNameOf('e.id')}
      ORDER BY project_id DESC, queue DESC, origin DESC LIMIT 1)`,
  )
  .join(', ')})`;

const SCAN = prepared(
  'scan-stopped',
  `SELECT id, project_id, status, disabled_reason, stopped_at::text AS stopped_at, ${waitingStatus} AS waiting FROM endpoint e
   WHERE e.stopped_at IS NOT NULL AND (e.stopped_at, id) < ($1::timestamptz, $2)
   ORDER BY e.stopped_at DESC, id DESC LIMIT ${STOPPED_PER_SCAN}`,
);

/** The stopped endpoints after this one, the most recently stopped first. */
export const scanStopped = (sql: Sql, after?: StoppedEndpoint) =>
  sql.query<StoppedEndpoint>(SCAN, [after?.stopped_at ?? 'infinity', after?.id ?? '']);

// The endpoint is checked again, so that a resume stops this at once.
const CLAIM_STOPPED = claimStatement(
  'claim-stopped',
  `status = $3 AND status < 'delivering' AND project_id = $4 AND queue = ${laneNameOf('$5')}
    AND (SELECT stopped_at FROM endpoint WHERE endpoint.id = $5) IS NOT NULL ORDER BY project_id, queue, origin`,
);

/** Claims some of the waiting work of a disabled or deleted endpoint. */
export const claimStopped = (sql: Sql, claimant: Claimant, { waiting, project_id, id }: StoppedEndpoint) =>
  sql.query<Claim>(CLAIM_STOPPED, [claimant.deliverer, claimant.token, waiting, project_id, id]);
