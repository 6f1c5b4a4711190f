import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../db/store.ts';
import { readTables } from '../db/tables.ts';
import { idleOtherKeys, retireOtherKeys } from './register-key.ts';
import { resealColumn } from './reseal-column.ts';

const MAX_PASSES = 20;
const PASS_PAUSE_MS = 250;

/**
 * Encrypts all sealed data under the first key, beside live traffic, and then retires the other keys. It may be
 * interrupted and run again. `onProgress` is called for each column in which something changed.
 */
export async function reseal(
  { db, keyring }: Pick<Store, 'db' | 'keyring'>,
  onProgress: (column: string, count: number) => void = () => {},
): Promise<{ resealed: number; retired: string[] }> {
  await db.transaction((sql) => idleOtherKeys(sql, keyring));
  const tables = (await readTables(db)).filter((table) => table.sealed.length > 0);
  const unfit = tables.find((table) => !table.owner || table.primaryKey.length === 0);
  if (unfit)
    throw new Error(`Cannot reseal ${unfit.name}: a table with a bytea column needs a project_id and a primary key`);

  let resealed = 0;
  // Rows are skipped while they are locked, and sealed data may be copied. Only a pass that finds nothing is proof.
  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    let found = 0;
    for (const table of tables) {
      for (const column of table.sealed) {
        const counts = await resealColumn(db, keyring, table, column);
        if (counts.resealed > 0) onProgress(`${table.name}.${column}`, counts.resealed);
        found += counts.found;
        resealed += counts.resealed;
      }
    }
    if (found === 0) return { resealed, retired: await retireOtherKeys(db, keyring) };
    await sleep(PASS_PAUSE_MS);
  }
  throw new Error(
    `Data under other keys was still found after ${MAX_PASSES} passes, so no key was retired. Run it again`,
  );
}
