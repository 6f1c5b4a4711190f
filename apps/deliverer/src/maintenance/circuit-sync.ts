import type { CircuitStatus } from '@sendwell/core/queues/destination-status';
import type { Directory } from '@sendwell/core/requests/directory';
import { SECOND } from '@sendwell/core/time';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Log } from '@sendwell/runtime/log';
import type { Sql } from '@sendwell/store/db/sql';
import {
  CIRCUIT_CHANGES_MS,
  readChangedCircuits,
  readOpenCircuits,
  saveReports,
} from '@sendwell/store/engine/destination-status';
import type { Destinations } from '../dispatch/destinations.ts';
import type { PendingWorkProbe } from './pending-work.ts';

interface Parts {
  sql: Sql;
  log: Log;
  directory: Directory;
  pending: PendingWorkProbe;
  destinations: Destinations;
  share: (statuses: CircuitStatus[]) => void;
}

type CircuitRead = (sql: Sql) => Promise<CircuitStatus[]>;

export type CircuitSync = ReturnType<typeof circuitSync>;

/** Stores what this deliverer has seen of its destinations, and reads the circuits that any deliverer has changed. */
export function circuitSync({ sql, log, directory, pending, destinations, share }: Parts) {
  let readAt = -Infinity;

  async function report(): Promise<void> {
    const { reports, restore } = destinations.takeReports(performance.now());
    if (reports.length === 0) return;
    const changes = reports.filter(({ circuit }) => circuit === 'opened' || circuit === 'closed');
    const origins = changes.map(({ origin }) => origin);
    const [labelOf] = await Promise.all([directory.labels(sql, origins), saveReports(sql, reports)]).catch(
      (error: unknown) => {
        restore();
        throw error;
      },
    );
    for (const { project_id, origin, circuit, error, response_status } of changes) {
      const fields = { project_id, origin, endpoint: labelOf(origin) };
      if (circuit === 'opened')
        log.warn(
          { ...fields, error, response_status },
          'A destination keeps failing, so its work is held until a probe succeeds',
        );
      else log.info(fields, 'A held destination is back');
    }
  }

  // One at a time, because a read beside a report could bring back the state that the report replaces.
  const syncs = new Batcher<CircuitRead | undefined, void>({
    weigh: () => 0,
    async flush(reads) {
      await report();
      for (const read of new Set(reads)) if (read) share(await read(sql));
      return [];
    },
  });
  // For those who cannot wait for the next run.
  const reportNow = () => syncs.add(undefined);
  const readNow = () => syncs.add(readChangedCircuits);

  async function run(): Promise<void> {
    const askedAt = performance.now();
    const { any_circuit_changed } = await pending();
    // After a gap, a circuit that was closed meanwhile stays open here until our own next probe.
    if (askedAt - readAt > CIRCUIT_CHANGES_MS - SECOND) await syncs.add(readOpenCircuits);
    await (any_circuit_changed ? readNow() : reportNow());
    readAt = askedAt;
  }

  return { run, reportNow, readNow };
}
