import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { shieldTestConnections } from './odd-defaults.ts';

if (process.env.TEST_ODD_DEFAULTS) shieldTestConnections();

/** Runs SQL on a connection of its own, and gives the rows of the last statement. */
export async function runSql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  const results = await client.query(text).finally(() => client.end());
  return [results].flat().at(-1).rows;
}

/** Runs SQL in a transaction that stays open, with its locks, until the function that this gives is called. */
export async function holdTransaction(url, text) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  await client.query(`BEGIN; ${text}`);
  return () => client.query('ROLLBACK').finally(() => client.end());
}

/** The tables in which a dump would show this text, as it is or as bytes. */
export async function tablesHolding(url, text) {
  const rows = await runSql(
    url,
    `SELECT relname, query_to_xml(format('SELECT t::text FROM %I t', relname), true, false, '')::text AS content
     FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' ORDER BY relname`,
  );
  const forms = [text, Buffer.from(text).toString('hex')];
  return rows.filter(({ content }) => forms.some((form) => content.includes(form))).map(({ relname }) => relname);
}

/** Makes a role that owns one schema and may create nothing else. Gives the database's URL for that role. */
export async function createSchemaOwner(url, schema) {
  const [username, password] = [`role_${randomBytes(6).toString('hex')}`, randomBytes(12).toString('hex')];
  await runSql(
    url,
    `CREATE ROLE ${username} LOGIN PASSWORD '${password}'; CREATE SCHEMA "${schema}" AUTHORIZATION ${username}`,
  );
  return Object.assign(new URL(url), { username, password }).href;
}
