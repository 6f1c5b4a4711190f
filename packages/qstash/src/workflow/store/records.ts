import { openAttempt, type SealedExcerpts } from '@sendwell/store/deliveries/excerpts';
import type { Store } from '@sendwell/store/open';
import { PAGE_BYTES } from '../../store/read.ts';
import type { FailedAttempt, RunRecord } from '../protocol/log.ts';
import type { Role, Run } from '../protocol/model.ts';
import { readEntries } from './entries.ts';
import { type RunSelection, selectRuns } from './select.ts';

const FAILED_ATTEMPTS = `
  SELECT delivery_id, error, response_status, excerpt, location, finished_at FROM attempt
  WHERE delivery_id = ANY ($1) AND NOT succeeded ORDER BY delivery_id, sequence`;

/** A run with its entries as of the moment when its row was read, and the failed attempts of its unfinished steps. */
export async function readRecord({ db, keyring }: Store, run: Run, roles?: Role[]): Promise<RunRecord> {
  const { tasks, failure, length } = run.data;
  const deliveries = [...Object.values(tasks), failure?.callback].flatMap((each) => each?.delivery ?? []);
  const entries = await readEntries(db, keyring, run, { roles });
  const failed =
    deliveries.length > 0
      ? await db.query<Omit<FailedAttempt, 'excerpt'> & SealedExcerpts>(FAILED_ATTEMPTS, [deliveries])
      : [];
  const attempts = failed.map((attempt) => openAttempt(keyring, attempt));
  return { run, attempts, entries: entries.filter((entry) => entry.position < length) };
}

/** A page of runs as `view` shows them. It ends early when they are large. */
export async function readPage<View>(
  store: Store,
  selection: RunSelection,
  view: (record: RunRecord) => View,
  roles?: Role[],
) {
  const runs = await selectRuns(store.db, { ...selection, limit: selection.limit + 1 });
  const items: View[] = [];
  let [read, bytes] = [0, 0];
  while (read < Math.min(runs.length, selection.limit) && bytes < PAGE_BYTES) {
    const record = await readRecord(store, runs[read++]!, roles);
    bytes += record.entries.reduce((sum, { body }) => sum + body.length, 0);
    // Retention may have deleted it meanwhile.
    if (record.entries.length > 0) items.push(view(record));
  }
  return { items, cursor: read < runs.length ? runs[read - 1]!.id : undefined };
}
