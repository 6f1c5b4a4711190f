import pg from 'pg';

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
  return () => client.end();
}
