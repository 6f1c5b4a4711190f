import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
// In your own project this is '@sendwell/sdk'.
import { requireJob, type Sendwell, type VerifiedJob } from '@sendwell/sdk/index';
import express from 'express';

/** An import in three background steps: parseFile, then indexRows, which fails twice, then notifyUser. */
export async function startImportService(sendwell: Sendwell, log: (line: string) => void) {
  const { assertion } = await sendwell.signingSecrets.get();
  const secrets = [assertion.current, assertion.previous];
  const verified = (operationId: string) => requireJob({ secrets, operationId });
  const app = express();

  /** The key keeps a step that runs twice from enqueueing its child twice. */
  const enqueueChild = (parent: VerifiedJob, operation_id: string, id: string, body: object) =>
    sendwell.jobs.enqueue(
      { operation_id, parent_job_id: parent.jobId, request: { path_params: { id }, body } },
      { idempotencyKey: `${parent.jobId}:${operation_id}` },
    );

  app.post('/imports', express.text({ type: '*/*' }), async (req, res) => {
    // A real service takes the user from its own sign-in.
    const user_id = 'demo-user';
    const { job } = await sendwell.jobs.enqueue({
      operation_id: 'parseFile',
      request: { path_params: { id: randomUUID() }, body: { text: (req.body as string | undefined) ?? '' } },
      enqueued_by_operation_id: 'startImport',
      authority: { kind: 'request', user_id, request_id: randomUUID() },
    });
    res.status(202).json({ chain: job.original_request_id });
  });

  app.post('/imports/:id/parse', verified('parseFile'), async (req, res) => {
    const job = res.locals.job as VerifiedJob;
    const rows = (req.body as { text: string }).text.split(/\r?\n/).filter(Boolean);
    log(`parseFile: ${rows.length} rows`);
    await enqueueChild(job, 'indexRows', req.params.id, { rows });
    res.sendStatus(204);
  });

  app.post('/imports/:id/index', verified('indexRows'), async (req, res) => {
    const job = res.locals.job as VerifiedJob;
    const isDown = job.attempt <= 2;
    log(`indexRows: attempt ${job.attempt} ${isDown ? 'fails' : 'succeeds'}`);
    if (isDown) return void res.status(503).send('The search index is down');
    await enqueueChild(job, 'notifyUser', req.params.id, { count: (req.body as { rows: string[] }).rows.length });
    res.sendStatus(204);
  });

  app.post('/imports/:id/notify', verified('notifyUser'), (req, res) => {
    const job = res.locals.job as VerifiedJob;
    log(`notifyUser: told ${job.userId} of ${(req.body as { count: number }).count} rows`);
    res.sendStatus(204);
  });

  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await sendwell.operations.set({
    base_url: url,
    openapi: await readFile(new URL('openapi.yaml', import.meta.url), 'utf8'),
    triggers: { startImport: ['parseFile'], parseFile: ['indexRows'], indexRows: ['notifyUser'] },
    settings: { indexRows: { backoff: { initial_ms: 100 } } },
  });
  return { url, close: () => server.close().closeAllConnections() };
}
