import { Database } from '@sendwell/store/db/sql';
import { cancelDeliveries, cancelIfFree } from '@sendwell/store/deliveries/cancel';
import { moveWaiting } from '@sendwell/store/deliveries/move';
import { saveQueue } from '@sendwell/store/queues/settings';
import { sendMany } from '../support/flow.ts';
import { startSystem } from '../support/system.ts';

const BACKLOG = 3000;
const URL = 'http://127.0.0.1:1/';

const CHANGES = {
  cancel: (db, projectId, ids) =>
    db.transaction((sql) => cancelDeliveries(sql, {}, { projectId, ids, reason: 'cancelled', running: 'mark' })),
  cancelIfFree: (db, projectId, ids) =>
    db.transaction((sql) => sql.query(...cancelIfFree(projectId, ids, 'cancelled'))),
  move: (db, projectId, ids) => db.transaction((sql) => moveWaiting(sql, projectId, ids, { scheduled_at: 4e12 })),
  sendNow: (db, projectId, ids) => db.transaction((sql) => moveWaiting(sql, projectId, ids)),
  limit: (db, projectId) => saveQueue(db, projectId, 'default', { parallelism: 2 }),
};

/** Counts the entries that this transaction reads in the indexes of `work`. */
const READS = `
  SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid))::int AS reads FROM pg_index WHERE indrelid = 'work'::regclass`;

test.each([
  ['never analysed', async () => {}],
  ['analysed while empty', (system) => system.sql('VACUUM ANALYZE work')],
  [
    "analysed with only another project's work",
    async (system) => {
      await sendMany(system, 200, () => ({ url: URL }));
      await system.sql('VACUUM ANALYZE work');
    },
  ],
])('a change of a few requests does not read the backlog, in a table that was %s', async (_name, prepare) => {
  const system = await startSystem({ deliverers: 0 });
  const pool = new Database(system.env.DATABASE_URL, { size: 1 });
  try {
    await system.sql('ALTER TABLE work SET (autovacuum_enabled = false)');
    await prepare(system);
    const project = await system.project();
    const ids = await sendMany(project, BACKLOG, () => ({ url: URL }));
    await system.sql(`UPDATE work SET status = 'delivering', claim_token = 1 WHERE id = $1`, [ids.at(-1)]);
    const reads = {};
    for (const [name, change] of Object.entries(CHANGES)) {
      const transaction = (work) =>
        pool.transaction(async (sql) => {
          const [before] = await sql.query(READS);
          const result = await work(sql);
          reads[name] = (await sql.query(READS))[0].reads - before.reads;
          return result;
        });
      await change({ transaction }, project.id, [ids.shift(), ids.shift(), ids.at(-1)]);
    }
    expect(Object.entries(reads).filter(([, count]) => count === 0 || count > 100)).toEqual([]);
  } finally {
    await Promise.all([pool.close(), system.close()]);
  }
});
