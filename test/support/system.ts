import { randomBytes } from 'node:crypto';
import { startApi } from '@sendwell/api/start';
import { loadSettings } from '@sendwell/core/settings';
import { startDeliverer } from '@sendwell/deliverer/start';
import pg from 'pg';
import { clientFor } from './client.ts';
import { runSql } from './postgres.ts';
import { startReceiver } from './receiver.ts';

const secret = () => randomBytes(24).toString('hex');

/** A new database on the test server. It is empty, unless it is a copy of another. */
export async function createDatabase(template = 'template1') {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await runSql(process.env.TEST_DATABASE_URL, `CREATE DATABASE ${name} TEMPLATE ${template}`);
  return Object.assign(new URL(process.env.TEST_DATABASE_URL), { pathname: `/${name}` }).href;
}

/** The tests of storage, lists and plans get all eight partitions. The others get two, which are quicker to plan for. */
const NEEDS_WHOLE_RING = /test\/(storage\/|deliveries\/list|[^/]+\/[^/]*plans)/;

/** A new database with every migration applied. Copying one is much quicker than migrating. */
async function createMigratedDatabase() {
  const url = await createDatabase(NEEDS_WHOLE_RING.test(expect.getState().testPath) ? 'whole_ring' : 'short_ring');
  // Installations share the test Redis, and this id keeps their keys apart.
  await runSql(url, 'UPDATE installation SET id = left(gen_random_uuid()::text, 8)');
  return url;
}

/** The settings of a new installation, as a process would get them. */
export const testEnv = async (overrides = {}) => ({
  DATABASE_URL: overrides.DATABASE_URL ?? (await createMigratedDatabase()),
  REDIS_URL: process.env.TEST_REDIS_URL,
  PORT: '0',
  SENDWELL_API_KEY: secret(),
  SENDWELL_ADMIN_TOKEN: secret(),
  SENDWELL_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
  SENDWELL_ALLOW_DESTINATIONS: '127.0.0.0/8',
  ...overrides,
});

/**
 * An api and deliverers in this process, on a database of their own. It is also a client of the default project.
 * The routine sweep is off unless a test asks for it, so that wake-ups have to carry the work.
 */
export async function startSystem({ env: overrides = {}, deliverers = 1, sweeps = false } = {}) {
  const env = await testEnv(overrides);
  const logs = [];
  const levels = ['debug', 'info', 'warn', 'error'];
  const log = Object.fromEntries(
    levels.map((level) => [level, (fields, message) => logs.push({ level, message, ...fields })]),
  );
  const running = new Set();
  const keep = (part) => {
    const stop = part.close;
    const close = async (options) => running.delete(close) && stop({ drainMs: 0, ...options });
    running.add(close);
    return Object.assign(part, { close });
  };
  const addApi = async (more, settings?) =>
    keep(await startApi({ ...loadSettings({ ...env, ...more }), ...settings }, { log }));
  const addDeliverer = async (more) => keep(await startDeliverer(loadSettings({ ...env, ...more }), { log, sweeps }));
  const api = await addApi();
  const pool = new pg.Pool({ connectionString: env.DATABASE_URL, max: 2 }).on('error', () => {});
  const admin = clientFor(api.url, env.SENDWELL_ADMIN_TOKEN);
  async function close() {
    await Promise.all([...running].map((stop) => stop()));
    await pool.end();
  }
  const starting = Array.from({ length: deliverers }, () => addDeliverer());
  const started = await Promise.all(starting).catch(async (error) => {
    await Promise.allSettled(starting).then(close);
    throw error;
  });
  return {
    ...clientFor(api.url, env.SENDWELL_API_KEY),
    url: api.url,
    env,
    logs,
    admin,
    api,
    deliverers: started,
    addApi,
    addDeliverer,
    /** Runs SQL on the system's database and gives the rows. */
    sql: async (text, values) => (await pool.query(text, values)).rows,
    /** A receiver that closes with the system. */
    receiver: async (respond, options) => keep(await startReceiver(respond, options)),
    /** A client of a new project, with its `id`. */
    async project(plan) {
      const { id, api_key } = (await admin.post('/v1/admin/projects', { name: 'test', plan }).expect(201)).body.data;
      return { id, ...clientFor(api.url, api_key) };
    },
    /** A client with a new key of the project, and that key's `keyId`. */
    async key(project, scopes, name?) {
      const created = await admin.post(`/v1/admin/projects/${project.id}/keys`, { name, scopes }).expect(201);
      return { keyId: created.body.data.id, ...clientFor(api.url, created.body.data.api_key) };
    },
    close,
  };
}

/** Runs `work` on a new system, and closes that afterwards. It suits tests that run side by side. */
export async function withSystem(options, work) {
  const system = await startSystem(options);
  return Promise.resolve(system).then(work).finally(system.close);
}
