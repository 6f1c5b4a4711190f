// The pipelines that Sendwell is compared with, as `node pipeline.mjs <graphile-worker | no-queue> <api | deliverer>`. Both accept
// calls with express, sign each request and send it with got. Neither authenticates, validates, encrypts or guards anything.
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { createInterface } from 'node:readline';
import express from 'express';
import got from 'got';
import { Logger, makeWorkerUtils, run } from 'graphile-worker';
import pg from 'pg';
import { Batcher } from './batcher.mjs';

const [name, role] = process.argv.slice(2);
const { DATABASE_URL: connectionString, PORT, HAND_OVER_PORT } = process.env;
const SLOTS = 200;
const logger = new Logger(() => () => {});

const agent = { http: new http.Agent({ keepAlive: true }) };
const client = got.extend({
  agent,
  retry: { limit: 0 },
  followRedirect: false,
  decompress: false,
  timeout: { request: 30_000 },
});

async function send({ id, url, body }) {
  const began = Date.now();
  const timestamp = Math.floor(began / 1000);
  const signature = createHmac('sha256', 'secret').update(`${id}.${timestamp}.${body}`).digest('base64');
  const headers = { 'webhook-id': id, 'webhook-timestamp': `${timestamp}`, 'webhook-signature': `v1,${signature}` };
  const stream = client.stream.post(url, { body, headers: { ...headers, 'content-type': 'application/json' } });
  await once(stream.resume(), 'end');
  return { id, status: stream.response.statusCode, duration_ms: Date.now() - began };
}

/** For each pipeline, `api` gives the function that stores requests, and `worker` starts sending them. */
const PIPELINES = {
  // With the batching options of its performance guide. It deletes a finished job, and keeps only our row for the attempt.
  'graphile-worker': {
    async api() {
      const utils = await makeWorkerUtils({ connectionString, logger });
      await utils.migrate();
      return (requests) =>
        utils.addJobs(
          requests.map((payload) => ({ identifier: 'send', payload, runAt: payload.at && new Date(payload.at) })),
        );
    },
    async worker() {
      const pool = new pg.Pool({ connectionString });
      await pool.query('CREATE TABLE attempt (id uuid PRIMARY KEY, status int, duration_ms int)');
      const insert =
        'INSERT INTO attempt SELECT * FROM json_populate_recordset(NULL::attempt, $1) ON CONFLICT DO NOTHING';
      const log = new Batcher((attempts) => pool.query(insert, [JSON.stringify(attempts)]));
      const batching = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
      await run({
        logger,
        taskList: { send: async (request) => log.add(await send(request)) },
        preset: { worker: { connectionString, concurrentJobs: SLOTS, pollInterval: 500, ...batching } },
      });
    },
  },

  // It stores nothing and retries nothing, and so shows what express and got cost by themselves.
  'no-queue': {
    async api() {
      const connected = once(net.createServer().listen(HAND_OVER_PORT, '127.0.0.1'), 'connection');
      return async (requests) => void (await connected)[0].setNoDelay().write(`${JSON.stringify(requests)}\n`);
    },
    async worker() {
      agent.http.maxSockets = SLOTS;
      const start = (request) => void send(request).catch(() => {});
      createInterface({ input: net.connect(HAND_OVER_PORT, '127.0.0.1') }).on('line', (line) => {
        for (const request of JSON.parse(line)) {
          if (request.at) setTimeout(start, Date.parse(request.at) - Date.now() + 1, request);
          else start(request);
        }
      });
    },
  },
};

if (role === 'api') {
  const store = await PIPELINES[name].api();
  const singles = new Batcher(store);
  const read = ({ url, body, scheduled_at }) => ({
    id: randomUUID(),
    url,
    body: JSON.stringify(body),
    at: scheduled_at,
  });
  const app = express()
    .disable('etag')
    .use(express.json({ type: () => true, limit: '16mb' }));
  app.post('/v1/requests', async (req, res) => {
    const request = read(req.body);
    await singles.add(request);
    res.status(201).json({ data: { id: request.id } });
  });
  app.post('/v1/requests/batch', async (req, res) => {
    const requests = req.body.requests.map(read);
    await store(requests);
    res.status(201).json({ data: { items: requests.map(({ id }) => ({ id })) } });
  });
  await once(app.listen(PORT, '127.0.0.1'), 'listening');
} else await PIPELINES[name].worker();
console.log(`The ${role} is ready`);
