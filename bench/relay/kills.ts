import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '@sendwell/runtime/package-root';
import { outboxTableSql, Sendwell } from '@sendwell/sdk/index';
import pg from 'pg';
import { Random } from '../chaos/random.ts';
import { BINARY } from '../processes.ts';
import { waitUntil } from '../time.ts';

const SHOP = join(packageRoot(), 'bench/relay/shop.mjs');
const LONGEST_LIFE_MS = 300;

export interface Setup {
  /** An empty database. */
  databaseUrl: string;
  url: string;
  /** Of a project with no requests. */
  apiKey: string;
}

/** Starts a Node program, and gives the function that kills it once it has printed its first line. */
async function start(args: string[], env: NodeJS.ProcessEnv): Promise<() => Promise<unknown>> {
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  await Promise.race([once(child.stdout, 'data'), exited]);
  if (child.exitCode !== null) throw new Error(`${args.join(' ')} ended before it was ready`);
  child.stdout.resume();
  return () => (child.kill('SIGKILL'), exited);
}

export const startRelay = ({ databaseUrl, url, apiKey }: Setup) =>
  start([BINARY, 'relay', '--from', databaseUrl], { SENDWELL_URL: url, SENDWELL_API_KEY: apiKey });

export function drained(db: pg.Pool): Promise<unknown> {
  const isEmpty = async () => (await db.query('SELECT id FROM sendwell_outbox ORDER BY id LIMIT 1')).rowCount === 0;
  return waitUntil(isEmpty, 120, () => 'the outbox still holds rows');
}

/** Runs a shop and two relays, kills each at least `kills` times at random, and compares the orders with the requests. */
export async function runWithKills(setup: Setup, { seed, kills }: { seed: string; kills: number }) {
  const db = new pg.Pool({ connectionString: setup.databaseUrl, max: 1 });
  try {
    await db.query(`${outboxTableSql()}; CREATE TABLE orders (id serial PRIMARY KEY)`);
    async function killRepeatedly(
      name: string,
      begin: () => ReturnType<typeof start>,
      goesOn: (life: number) => boolean,
    ) {
      const random = new Random(`${seed} ${name}`);
      for (let life = 0; goesOn(life); life++) {
        const kill = await begin();
        await sleep(random.below(LONGEST_LIFE_MS));
        await kill();
      }
    }
    // The shop starts faster, and goes on for as long as the relays do, so that every relay is killed with work at hand.
    let relaysRun = true;
    const relays = ['relay 1', 'relay 2'].map((name) =>
      killRepeatedly(
        name,
        () => startRelay(setup),
        (life) => life < kills,
      ),
    );
    await Promise.all([
      Promise.all(relays).finally(() => (relaysRun = false)),
      killRepeatedly(
        'shop',
        () => start([SHOP], { SHOP_DATABASE_URL: setup.databaseUrl }),
        (life) => relaysRun || life < kills,
      ),
    ]);
    const killLast = await startRelay(setup);
    await drained(db).finally(killLast);

    const orders = new Set((await db.query<{ id: number }>('SELECT id FROM orders')).rows.map(({ id }) => id));
    const sent: number[] = [];
    for await (const { url } of new Sendwell(setup).requests.list()) sent.push(Number(url.split('/').at(-1)));
    const distinct = new Set(sent);
    const { rows } = await db.query<{ begun: number }>('SELECT last_value::int AS begun FROM orders_id_seq');
    return {
      committed: orders.size,
      rolledBack: rows[0]!.begun - orders.size,
      lost: [...orders].filter((id) => !distinct.has(id)).length,
      repeated: sent.length - distinct.size,
      sentWithoutOrder: [...distinct].filter((id) => !orders.has(id)).length,
    };
  } finally {
    await db.end();
  }
}
