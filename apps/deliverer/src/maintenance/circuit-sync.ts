import type { Log } from '@sendwell/core/log';
import type { CircuitStatus } from '@sendwell/core/queues/destination-status';
import { SECOND } from '@sendwell/core/time';
import {
  CIRCUIT_CHANGES_MS,
  readChangedCircuits,
  readOpenCircuits,
  saveReports,
} from '@sendwell/store/engine/destination-status';
import type { Sql } from '@sendwell/store/sql';
import type { Destinations } from '../dispatch/destinations.ts';
import type { PendingWorkProbe } from './pending-work.ts';
import type { Task } from './tasks.ts';

interface Parts {
  sql: Sql;
  log: Log;
  pending: PendingWorkProbe;
  destinations: Destinations;
  share: (statuses: CircuitStatus[]) => void;
}

/** Stores what this deliverer has seen of its destinations, and reads the circuits that any deliverer has changed. */
export function circuitSyncTask({ sql, log, pending, destinations, share }: Parts): Task {
  let readAt = -Infinity;

  async function report(): Promise<void> {
    const { reports, restore } = destinations.takeReports(performance.now());
    if (reports.length === 0) return;
    await saveReports(sql, reports).catch((error: unknown) => {
      restore();
      throw error;
    });
    for (const { project_id, origin, circuit, error, response_status } of reports) {
      const fields = { project_id, origin, error, response_status };
      if (circuit === 'opened')
        log.warn(fields, 'A destination keeps failing, so its work is held until a probe succeeds');
      if (circuit === 'closed') log.info({ project_id, origin }, 'A held destination is back');
    }
  }

  async function run(): Promise<void> {
    await report();
    const askedAt = performance.now();
    // After a gap, a circuit that was closed meanwhile stays open here until our own next probe.
    if (askedAt - readAt > CIRCUIT_CHANGES_MS - SECOND) share(await readOpenCircuits(sql));
    if ((await pending()).any_circuit_changed) share(await readChangedCircuits(sql));
    readAt = askedAt;
  }

  return { name: 'circuits', everyMs: SECOND, run };
}
