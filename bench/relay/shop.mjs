// An application that takes orders until it is killed. Each order and its request share a transaction, and one
// transaction in four is rolled back. Plain JavaScript on the built SDK, so that it starts quickly.
import { Outbox } from '@sendwell/sdk';
import pg from 'pg';

async function takeOrders() {
  const client = new pg.Client(process.env.SHOP_DATABASE_URL);
  await client.connect();
  for (let taken = 0; ; taken++) {
    if (taken === 4) console.log('The shop is taking orders');
    await client.query('BEGIN');
    const [{ id }] = (await client.query('INSERT INTO orders DEFAULT VALUES RETURNING id')).rows;
    await new Outbox(client).requests.create({ url: `http://127.0.0.1:9/orders/${id}`, body: { id }, delay: '1d' });
    await client.query(id % 4 === 0 ? 'ROLLBACK' : 'COMMIT');
  }
}

await Promise.all([takeOrders(), takeOrders(), takeOrders()]);
