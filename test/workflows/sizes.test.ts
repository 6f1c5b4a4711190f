// Large payloads, responses, errors and journals, and the apps that cannot take them whole.
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import * as currentExpress from '@upstash/workflow/express';
import express from 'express';
import * as oldExpress from 'workflow-0.2/express';
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';
import { ofRun, SDK_0_2, SDK_1_3, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();
const servers = [];
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

const resultStep = (stepId, out) => ({ stepId, stepName: `${stepId}`, stepType: 'Run', concurrent: 1, out });

test.concurrent('the Python SDK is sent its journal whole, up to 2 MiB', async () => {
  const { app, url, project, failureOf } = await setUp();
  // As workflow-py 0.1.4 sets them.
  const submit = (isFirst, body) =>
    project.post(`/v2/publish/${url}`, body).set({
      'Upstash-Workflow-Init': String(isFirst),
      'Upstash-Workflow-RunId': 'wfr_py',
      'Upstash-Workflow-Url': url,
      'Upstash-Feature-Set': 'LazyFetch,InitialBody,WF_DetectTrigger',
      'Upstash-Forward-Upstash-Workflow-Sdk-Version': '1',
      'Upstash-Retries': '0',
    });
  const lengths = [];
  app.other = async ({ text }) => {
    if (!text) return 500;
    const { length } = JSON.parse(text);
    lengths.push(length);
    return (await submit(false, resultStep(length, 'x'.repeat(600_000)))).ok ? 200 : 500;
  };
  await submit(true, { data: 'x'.repeat(100_000) }).expect(201);
  expect((await failureOf('wfr_py')).error).toContain('at most 2 MiB');
  expect(lengths).toEqual([1, 2, 3]);
});

test.concurrent('a trigger without an SDK takes a payload of 3 MB, which the app fetches', async () => {
  const { app, url, project } = await setUp();
  const fetched = latch();
  app.other = async ({ text, headers }) => {
    fetched.open([text, await project.get(`/v2/workflows/runs/${headers['upstash-workflow-runid']}`)]);
    return 200;
  };
  await project.post(`/v2/trigger/${url}`, 'x'.repeat(3_000_000)).expect(201);
  const [sent, { status, body }] = await fetched;
  expect([sent, status, body.error]).toEqual(['', 200, undefined]);
  expect(body.map((entry) => Buffer.from(entry.body, 'base64').length)).toEqual([3_000_000]);
  await project.post(`/v2/trigger/${url}`, 'x'.repeat(10 * 2 ** 20 + 1)).expect(413);
});

describe.each([
  { ...SDK_1_3, express: currentExpress },
  { ...SDK_0_2, express: oldExpress },
])('under a default express.json(), in version $version', (sdk) => {
  async function serveInExpress({ serveOptions }, route, more) {
    const handler = sdk.express.serve(route, { ...serveOptions, ...more });
    const server = express().use(express.json()).use('/flow', handler).listen(0, '127.0.0.1');
    servers.push(server);
    await once(server, 'listening');
    return `http://127.0.0.1:${server.address().port}/flow`;
  }

  test.concurrent('a call returns 80 KB', async () => {
    const parts = await setUp(sdk);
    const sent = { text: 'é'.repeat(40_000) };
    parts.app.other = () => ({
      status: 201,
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(sent),
    });
    const url = await serveInExpress(parts, (context) => context.call('größe', { url: parts.url }));
    expect(await parts.resultOf(await parts.trigger(url))).toMatchObject({ status: 201, body: sent });
  });

  test.concurrent('the failure function of a run with a payload of 80 KB gets the fields that fit', async () => {
    const parts = await setUp(sdk);
    let told;
    const url = await serveInExpress(parts, (context) => context.run('a', () => Promise.reject(new Error('No'))), {
      failureFunction: ({ context, failResponse }) => void (told = [context.requestPayload, failResponse]),
    });
    await parts.trigger(url, { body: { file: 'x'.repeat(80_000), order: 42 }, useFailureFunction: true });
    expect(await until(() => told)).toEqual([{ order: 42 }, 'No']);
  });

  test.concurrent('a trigger without an SDK brings a payload of 80 KB', async () => {
    const parts = await setUp(sdk);
    const url = await serveInExpress(parts, (context) => context.run('a', () => context.requestPayload.file.length));
    const trigger = parts.project.post(`/v2/trigger/${url}`, { file: 'x'.repeat(80_000) }).set('Upstash-Retries', '0');
    expect(await parts.resultOf((await trigger.expect(201)).body.workflowRunId)).toBe(80_000);
  });
});

test.concurrent('a failure function gets its whole payload, and the start of a very long error', async () => {
  const { serve, trigger } = await setUp();
  const told = latch();
  const fails = (context) => context.run('a', () => Promise.reject(new Error('"Broken" 😀\n'.repeat(10_000))));
  const url = serve(fails, { failureFunction: ({ context, failResponse }) => told.open([context, failResponse]) });
  await trigger(url, { body: { file: 'x'.repeat(80_000) } });
  const [context, message] = await told;
  expect(message).toMatch(/^("Broken" 😀\n){100,1000}.{0,10}…$/u);
  expect(context.requestPayload.file).toHaveLength(80_000);
});

test.concurrent("a compressed response is unpacked for a call, and for a message's callback", async () => {
  const { app, url, qstash, receiver, serve, trigger, run, failureOf } = await setUp();
  const headers = { 'Content-Type': 'application/json', 'Content-Encoding': 'gzip' };
  app.other = (arrival) => ({
    status: 200,
    headers,
    body: gzipSync(arrival.url.endsWith('huge') ? Buffer.alloc(3_000_000) : '{"a":1}'),
  });
  const response = await run((context) => context.call('call', { url }));
  expect([response.body, response.header['Content-Encoding']]).toEqual([{ a: 1 }, undefined]);
  const huge = await trigger(serve((context) => context.call('call', { url: `${url}?huge` })));
  expect((await failureOf(huge)).error).toContain('at most 2 MiB');

  await qstash.publish({ url, callback: `${url}?callback` });
  const { text } = await until(() => receiver.arrivals.find((arrival) => arrival.url.endsWith('callback')));
  expect(atob(JSON.parse(text).body)).toBe('{"a":1}');
});

test.concurrent('many fetches of a large journal take turns, and all get it whole', async () => {
  const [{ system, url, project, trigger }, other] = [await setUp(), await setUp()];
  const id = await trigger(url, { delay: '1h' });
  const steps = Array.from({ length: 5 }, (_, index) => resultStep(index + 1, `${index}`.repeat(1_000_000)));
  for (const step of steps)
    await project.post(`/v2/publish/${url}`, step).set(ofRun(id)).set('Upstash-Delay', '1h').expect(201);

  let answering = 0;
  const mayRead = latch();
  const fetches = Array.from({ length: 12 }, async () => {
    const headers = { Authorization: `Bearer ${project.token}` };
    const response = await fetch(`${system.url}/v2/workflows/runs/${id}`, { headers });
    answering++;
    await mayRead;
    expect([response.status, response.headers.get('transfer-encoding')]).toEqual([200, 'chunked']);
    return (await response.json()).map(({ body }) => Buffer.from(body, 'base64').toString());
  });
  await until(() => answering > 0);
  await other.qstash.publish({ url: other.url, body: 'x'.repeat(1_000_000), delay: '1h' });
  mayRead.open();
  const expected = ['', ...steps.map((step) => JSON.stringify(step))].join();
  for (const journal of await Promise.all(fetches)) expect(journal.join() === expected).toBe(true);
});

test.concurrent("a delivery counts the journal that it will carry towards the deliverer's bytes", async () => {
  const { system, url, project } = await setUp();
  const trigger = project.post(`/v2/trigger/${url}`, 'x'.repeat(900_000)).set('Upstash-Delay', '1h');
  const { messageId } = (await trigger.expect(201)).body;
  const [{ payload_bytes }] = await system.sql('SELECT payload_bytes FROM work WHERE id = $1', [messageId]);
  expect(payload_bytes).toBeGreaterThan(1_200_000);
});
