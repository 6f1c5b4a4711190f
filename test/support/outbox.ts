import { OutboxTable } from '@sendwell/cli/relay/outbox-table';
import { runRelay } from '@sendwell/cli/relay/relay';
import { Outbox, Sendwell, outboxTableSql } from '@sendwell/sdk/index';
import { until } from './until.ts';

let tables = 0;

export async function inTransaction(pool, work) {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    await work(client);
    await client.query('COMMIT');
  } catch (error) {
    await client.query('ROLLBACK');
    throw error;
  } finally {
    client.release();
  }
}

/** A new project, and an outbox table of its own in the database that `pool` connects to. */
export async function outboxProject(system, pool, plan?) {
  const project = await system.project(plan);
  const name = `Outbox_${++tables}`;
  const table = `public.${name}`;
  await pool.query(outboxTableSql({ table }));
  const sql = async (text, values) => (await pool.query(text.replace('outbox', `"${name}"`), values)).rows;
  const connection = { url: system.url, apiKey: project.token, maxRetries: 0 };
  const logs = [];
  const note = (fields, message) => logs.push({ ...fields, message });

  return {
    id: project.id,
    token: project.token,
    table,
    logs,
    /** Runs SQL in which the first `outbox` stands for the table. */
    sql,
    add: (requests) => inTransaction(pool, (client) => new Outbox(client, { table }).requests.createBatch(requests)),
    /** The last part of the URL of each accepted request, oldest first. */
    async accepted() {
      const names = [];
      for await (const { url } of new Sendwell(connection).requests.list()) names.unshift(url.split('/').at(-1));
      return names;
    },
    drained: () => until(async () => (await sql('SELECT FROM outbox WHERE refused_at IS NULL')).length === 0),
    /** Runs a relay in this process until `done` resolves. */
    async relayUntil(done, options) {
      const outbox = new OutboxTable(pool.options.connectionString, table);
      const stopping = new AbortController();
      const client = new Sendwell({ ...connection, ...options });
      const log = { info: note, warn: note, error: note };
      const running = runRelay({ outbox, client, log, signal: stopping.signal });
      try {
        await done();
      } finally {
        stopping.abort();
        await running;
        await outbox.close();
      }
    },
  };
}
