import { KB } from '@sendwell/core/bytes';
import type { Reserve } from '@sendwell/http/reserve';
import type { Store } from '@sendwell/store/db/store';
import { openAttempt, type SealedExcerpts } from '@sendwell/store/engine/excerpts';
import { PAGE_BYTES } from '../../store/read.ts';
import type { FailedAttempt, RunRecord } from '../protocol/log.ts';
import type { Entry, Role, Run } from '../protocol/model.ts';
import { entryPieces, readEntries } from './entries.ts';
import { type RunSelection, selectPage } from './select.ts';

/** A run shows about this many failed attempts: the latest of each unfinished step. */
const MAX_ATTEMPTS = 5000;

const FAILED_ATTEMPTS = `
  SELECT delivery_id, error, response_status, excerpt, location, finished_at FROM unnest($1::text[]) AS wanted, LATERAL (
    SELECT * FROM attempt WHERE delivery_id = wanted AND NOT succeeded ORDER BY sequence DESC LIMIT $2
  ) AS attempt ORDER BY delivery_id, sequence`;

/** A run with its entries as of the moment when its row was read, and the failed attempts of its unfinished steps. */
export async function readRecord(
  { db, keyring }: Store,
  reserve: Reserve,
  run: Run,
  roles?: Role[],
): Promise<RunRecord & { bytes: number }> {
  const { tasks, failure, length, settings } = run.data;
  const deliveries = [...Object.values(tasks), failure?.callback].flatMap((each) => each?.delivery ?? []);
  const pieces = await entryPieces(db, run, { roles });
  // A log repeats the run's headers on each step.
  const headerBytes = pieces[0]?.header_bytes ?? 0;
  const bytes = pieces.reduce((sum, piece) => sum + piece.bytes + piece.count * headerBytes, 0);
  await reserve(bytes + Math.min(MAX_ATTEMPTS, deliveries.length * (settings.retries + 1)) * KB);
  let entries: Entry[] = [];
  for (const piece of pieces) entries = entries.concat(await readEntries(db, keyring, run, { roles }, piece));
  const failed =
    deliveries.length > 0
      ? await db.query<Omit<FailedAttempt, 'excerpt'> & SealedExcerpts>(FAILED_ATTEMPTS, [
          deliveries,
          Math.ceil(MAX_ATTEMPTS / deliveries.length),
        ])
      : [];
  const attempts = failed.map((attempt) => openAttempt(keyring, attempt));
  return { run, attempts, bytes, entries: entries.filter((entry) => entry.position < length) };
}

/** A page of runs as `view` shows them. It ends early when they are large. */
export async function readPage<View>(
  store: Store,
  reserve: Reserve,
  selection: RunSelection,
  view: (record: RunRecord) => View,
  roles?: Role[],
) {
  const { runs, cursor } = await selectPage(store.db, reserve, selection);
  const items: View[] = [];
  let [read, bytes] = [0, 0];
  while (read < runs.length && bytes < PAGE_BYTES) {
    const record = await readRecord(store, reserve, runs[read++]!, roles);
    bytes += record.bytes;
    // Retention may have deleted it meanwhile.
    if (record.entries.length > 0) items.push(view(record));
  }
  return { items, cursor: read < runs.length ? runs[read - 1]!.id : cursor };
}
