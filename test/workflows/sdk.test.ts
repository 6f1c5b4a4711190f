// Every method of the context and of the client, in both versions of Upstash's SDK.
import { latch } from '../support/receiver.ts';
import { until } from '../support/until.ts';
import { SDK_0_2, SDK_1_3, stepsOf, useWorkflows } from '../support/workflow.ts';

const setUpWith = useWorkflows();

describe.each([SDK_1_3, SDK_0_2])('version $version', (sdk) => {
  const setUp = () => setUpWith(sdk);
  const json = (body, status = 200) => ({
    status,
    headers: { 'content-type': 'application/json', 'x-from': 'api' },
    body: JSON.stringify(body),
  });

  test.concurrent(
    'steps run once each, alone and in parallel, with the payload and headers of the trigger',
    async () => {
      const { serve, trigger, resultOf, logOf } = await setUp();
      const ran = [];
      const url = serve(async (context) => {
        const step = (name, value) => context.run(name, () => ran.push(name) && value);
        const first = await step('first', `${context.requestPayload.word}ü`);
        const many = await Promise.all([step('a', 1), step('b', undefined), step('c', { c: 3 })]);
        return [first, many, await step('last', context.headers.get('x-user')), context.label];
      });
      const id = await trigger(url, { body: { word: '日本' }, headers: { 'X-User': 'ada' }, label: 'tag' });
      expect(await resultOf(id)).toEqual(['日本ü', [1, null, { c: 3 }], 'ada', 'tag']);
      expect(ran.sort()).toEqual(['a', 'b', 'c', 'first', 'last']);
      const log = await logOf(id);
      expect(log).toMatchObject({ workflowRunId: id, workflowUrl: url, label: 'tag' });
      expect(log.steps.map(({ type, steps }) => `${type} ${steps.map((step) => step.stepName)}`)).toEqual([
        'sequential init',
        'sequential first',
        'parallel a,b,c',
        'sequential last',
      ]);
      expect(stepsOf(log)[1]).toMatchObject({ stepId: 1, stepType: 'Run', state: 'STEP_SUCCESS', out: '"日本ü"' });
    },
  );

  test.concurrent('sleeps are never cut short', async () => {
    const { run } = await setUp();
    const [start, slept, end] = await run(async (context) => {
      const now = (name) => context.run(name, () => Date.now());
      const times = [await now('start')];
      await context.sleep('alone', '200ms');
      times.push(await now('slept'));
      await Promise.all([
        context.sleep('short', '100ms'),
        context.sleepUntil('long', Math.ceil(times[1] / 1000)),
        context.sleep('past', -5),
      ]);
      return [...times, await now('end')];
    });
    // The database's clock decides, and it is read to within a few milliseconds.
    expect(slept - start).toBeGreaterThan(190);
    expect(end).toBeGreaterThan(Math.max(slept + 90, Math.ceil(slept / 1000) * 1000 - 10));
  });

  test.concurrent("a call gives its last response, and the third party gets none of the run's headers", async () => {
    const { run, app, receiver } = await setUp();
    app.other = ({ url }, res) =>
      url === '/drop' ? void res.destroy() : json({ url, word: 'é' }, url === '/bad' ? 500 : 201);
    const results = await run(
      async (context) => {
        const call = (path, more) => context.call(`café ${path}`, { url: receiver.url + path, ...more });
        const good = await call('/good', {
          method: 'PUT',
          body: sdk.isOld ? { a: 1 } : '{"a":1}',
          headers: { 'X-Own': 'yes' },
        });
        return [good, ...(await Promise.all([call('/bad', { retries: 2, retryDelay: '0' }), call('/drop')]))];
      },
      { headers: { 'X-User': 'secret' } },
    );
    expect(results).toMatchObject([
      { status: 201, body: { url: '/good', word: 'é' }, header: { 'X-From': ['api'] } },
      { status: 500 },
      { status: 0 },
    ]);
    const [good] = receiver.arrivals.filter(({ url }) => url === '/good');
    expect(good).toMatchObject({ method: 'PUT', text: '{"a":1}', headers: { 'x-own': 'yes' } });
    expect(Object.keys(good.headers).filter((name) => /x-user|workflow/.test(name))).toEqual([]);
    expect(receiver.arrivals.filter(({ url }) => url === '/bad')).toHaveLength(3);
  });

  test.concurrent("the providers' helpers are calls", async () => {
    const { run, app, receiver, serveOptions } = await setUp();
    // Two of them have fixed addresses, so the app's client sends every call to this receiver instead.
    const { qstashClient } = serveOptions;
    const batch = qstashClient.batch.bind(qstashClient);
    qstashClient.batch = (items) =>
      batch(items.map((item) => ({ ...item, url: receiver.url + new URL(item.url).pathname })));
    const message = { role: 'assistant', content: 'hello' };
    app.other = ({ url }) =>
      json({
        url,
        choices: [{ index: 0, message, finish_reason: 'stop' }],
        usage: { prompt_tokens: 1, completion_tokens: 1 },
      });
    const results = await run(async (context) => {
      const settings = { token: 'token', body: {} };
      const responses = [
        await context.api.openai.call('openai', { ...settings, operation: 'chat.completions.create' }),
        await context.api.anthropic.call('anthropic', { ...settings, operation: 'messages.create' }),
        await context.api.resend.call('resend', settings),
      ];
      const paths = responses.map(({ body }) => body.url);
      if (!sdk.isOld) return paths;
      const model = context.agents.openai('model', { apiKey: 'token', baseURL: receiver.url });
      const agent = context.agents.agent({ model, name: 'agent', maxSteps: 1, background: 'A test', tools: {} });
      return [...paths, (await context.agents.task({ agent, prompt: 'Hi' }).run()).text];
    });
    expect(results).toEqual(['/v1/chat/completions', '/v1/messages', '/emails', ...(sdk.isOld ? ['hello'] : [])]);
  });

  test.concurrent('a wait ends with a notify from a client or from a run, or with its timeout', async () => {
    const { client, serve, trigger, resultOf, run, waiting } = await setUp();
    const url = serve(async (context) => [
      await context.waitForEvent('first', 'order/1'),
      ...(await Promise.all([
        context.waitForEvent('second', 'paid'),
        context.waitForEvent('never', 'never', { timeout: '50ms' }),
      ])),
    ]);
    expect(await client.notify({ eventId: 'order/1', eventData: 'lost' })).toEqual([]);
    const ids = [await trigger(url), await trigger(url)];
    await waiting('order/1', 2);
    const [waiter] = await client.getWaiters({ eventId: 'order/1' });
    expect(waiter.url).toBe(url);
    expect(waiter.deadline - Date.now() / 1000).toBeCloseTo(7 * 86_400, -3);
    expect(await client.notify({ eventId: 'order/1', eventData: { é: 1 } })).toMatchObject([
      { waiter: { url }, error: '' },
      { waiter: { url } },
    ]);
    await waiting('paid', 2);
    expect((await run((context) => context.notify('tell', 'paid', 'yes'))).notifyResponse).toHaveLength(2);
    for (const id of ids)
      expect(await resultOf(id)).toEqual([
        { eventData: { é: 1 }, timeout: false },
        { eventData: 'yes', timeout: false },
        { timeout: true },
      ]);
  });

  test.concurrent('a webhook keeps early calls in order, wakes a wait, and times out', async () => {
    const { serve, trigger, resultOf, logOf } = await setUp();
    const hookUrl = latch();
    const url = serve(async (context) => {
      const hook = await context.createWebhook('create');
      await context.run('early', async () => {
        for (const body of ['one', 'two'])
          await fetch(`${hook.webhookUrl}?n=${body}`, { method: 'PUT', body, headers: { 'X-Tag': body } });
        hookUrl.open(hook.webhookUrl);
      });
      const calls = [];
      for (const name of ['a', 'b', 'c']) {
        const { request } = await context.waitForWebhook(name, hook, '1h');
        calls.push([
          request.method,
          request.url.replace(hook.webhookUrl, ''),
          request.headers.get('x-tag'),
          await request.text(),
        ]);
      }
      return [...calls, (await context.waitForWebhook('late', hook, '10ms')).timeout];
    });
    const id = await trigger(url);
    await until(async () => stepsOf(await logOf(id)).some((step) => step.stepName === 'c'));
    expect((await fetch(`${await hookUrl}x`)).status).toBe(404);
    expect((await fetch(await hookUrl)).status).toBe(200);
    expect(await resultOf(id)).toEqual([
      ['PUT', '?n=one', 'one', 'one'],
      ['PUT', '?n=two', 'two', 'two'],
      ['GET', '', null, ''],
      true,
    ]);
    expect((await fetch(await hookUrl)).status).toBe(404);
  });

  test.concurrent('a parent is told how each child ended', async () => {
    const { serveMany, trigger, resultOf, logOf } = await setUp();
    const child = sdk.createWorkflow(async (context) => {
      const how = await context.run('read', () => context.requestPayload.how);
      if (how === 'fail') throw new sdk.WorkflowNonRetryableError('No');
      if (how === 'cancel') await context.cancel();
      return { how, tag: context.headers.get('x-tag') };
    });
    const parent = sdk.createWorkflow(async (context) => {
      const invoke = (how) => context.invoke(how, { workflow: child, body: { how }, headers: { 'X-Tag': 'child' } });
      return [await invoke('return'), ...(await Promise.all([invoke('fail'), invoke('cancel')]))];
    });
    const id = await trigger(`${serveMany({ parent, child })}/parent`);
    expect(await resultOf(id)).toEqual([
      { body: { how: 'return', tag: 'child' }, isFailed: false, isCanceled: false },
      { isFailed: true, isCanceled: false },
      { isFailed: false, isCanceled: true },
    ]);
    const { invokedWorkflowRunId } = stepsOf(await logOf(id))[1];
    expect((await logOf(invokedWorkflowRunId)).invoker.workflowRunId).toBe(id);
  });

  test.concurrent(
    'a failed run calls its failure function, and is resumed or restarted from the dead-letter queue',
    async () => {
      const { client, serve, trigger, resultOf, reaches } = await setUp();
      const [ran, failures] = [[], []];
      const message = 'Broken '.repeat(500);
      let isBroken = true;
      const settings = { retries: 1, retryDelay: '0' };
      const url = serve(
        async (context) => {
          await context.run('first', () => ran.push('first'));
          return context.run('second', () => {
            ran.push('second');
            if (isBroken) throw new Error(message);
            return context.requestPayload;
          });
        },
        {
          ...settings,
          failureFunction({ context, failStatus, failResponse }) {
            failures.push([context.requestPayload, context.headers.get('x-user'), failStatus, failResponse]);
            if (failures.length <= 2) throw new Error('Broken too');
            return 'handled';
          },
        },
      );
      const listed = (workflowRunId, state) =>
        until(
          async () => (await client.dlq.list({ filter: { workflowRunId, failureFunctionState: state } })).messages[0],
        );
      const id = await trigger(url, { body: { n: 1 }, headers: { 'X-User': 'ada' }, ...settings });
      const { dlqId, ...letter } = await listed(id, 'CALLBACK_FAIL');
      expect(letter).toMatchObject({ workflowUrl: url, body: '{"n":1}', responseStatus: 500, failureCallback: url });
      expect(ran.splice(0)).toEqual(['first', 'second', 'second']);
      expect(failures[0]).toEqual([{ n: 1 }, 'ada', 500, message]);

      expect((await client.dlq.retryFailureFunction({ dlqId })).workflowRunId).toBe(id);
      await listed(id, 'CALLBACK_SUCCESS');
      await expect(client.dlq.retryFailureFunction({ dlqId })).rejects.toMatchObject({ status: 409 });
      const log = await reaches(id, 'RUN_FAILED');
      expect(log).toMatchObject({ dlqId, failureFunction: { failStatus: 500, responseBody: '{"result":"handled"}' } });
      expect(log.steps.at(-1)).toMatchObject({
        type: 'next',
        steps: [{ state: 'STEP_FAILED', errors: [{ status: 500 }, { status: 500 }] }],
      });

      const restarted = await client.dlq.restart({ dlqId, retries: 0 });
      const again = await listed(restarted.workflowRunId, 'CALLBACK_SUCCESS');
      expect(ran.splice(0)).toEqual(['first', 'second']);
      isBroken = false;
      const resumed = await client.dlq.resume({ dlqId: again.dlqId });
      expect(await resultOf(resumed.workflowRunId)).toEqual({ n: 1 });
      expect(ran).toEqual(['second']);
      expect((await client.dlq.list()).messages).toEqual([]);
      await expect(client.dlq.resume({ dlqId })).rejects.toMatchObject({ status: 404 });
    },
  );

  test.concurrent('a step may ask to be retried at a time of its own', async () => {
    const { serve, trigger, resultOf } = await setUp();
    const times = [];
    const route = (context) =>
      context.run('limited', () => {
        if (times.push(Date.now()) === 1) throw new sdk.WorkflowRetryAfterError('Later', '300ms');
      });
    // The formula would make it wait for a day.
    const settings = { retries: 1, retryDelay: '86400000' };
    await resultOf(await trigger(serve(route, settings), settings));
    expect(times[1] - times[0]).toBeGreaterThan(290);
  });

  test.concurrent('runs are cancelled by id, by the start of their URL, or all at once', async () => {
    const { client, serve, trigger, reaches, waiting, system, project } = await setUp();
    const route = (context) => context.waitForEvent('wait', 'go');
    const [here, there] = [serve(route), serve(route)];
    const triggers = [here, here, here, there].map((url) => ({ url, disableTelemetry: true }));
    const [first] = (await client.trigger(triggers)).map((each) => each.workflowRunId);
    await waiting('go', 4);
    await trigger(there, { delay: '1h' });
    expect(await client.cancel({ ids: [first, 'wfr_unknown'] })).toEqual({ cancelled: 1 });
    expect(stepsOf(await reaches(first, 'RUN_CANCELED')).at(-1).state).toBe('STEP_CANCELED');
    expect(await client.cancel({ urlStartingWith: here.slice(0, -3) })).toEqual({ cancelled: 2 });
    await waiting('go', 1);
    expect(await client.cancel({ all: true })).toEqual({ cancelled: 2 });
    await until(async () => (await system.sql('SELECT FROM work WHERE project_id = $1', [project.id])).length === 0);
  });

  test.concurrent('an id is used once while its run is running, and again afterwards', async () => {
    const { client, serve, trigger, resultOf, waiting } = await setUp();
    const url = serve(async (context) => (await context.waitForEvent('wait', 'go')) && context.requestPayload);
    for (const body of ['first', 'second']) {
      const [id] = await Promise.all([
        trigger(url, { workflowRunId: 'same', body }),
        trigger(url, { workflowRunId: 'same', body }),
      ]);
      await waiting('go');
      await client.notify({ eventId: 'go' });
      expect(await resultOf(id)).toBe(body);
    }
    const page = await client.logs({ count: 1 });
    expect(await client.logs({ cursor: page.cursor, state: 'RUN_SUCCESS' })).toMatchObject({
      runs: [{ workflowRunResponse: '"first"' }],
    });
  });

  test.concurrent('flow control limits the deliveries of steps', async () => {
    const { serve, trigger, resultOf, app } = await setUp();
    const settings = { flowControl: { key: 'narrow', parallelism: 1 } };
    let [running, most] = [0, 0];
    app.intercept = (_arrival, answer) => {
      most = Math.max(most, ++running);
      return answer().finally(() => running--);
    };
    const url = serve((context) => Promise.all([1, 2, 3].map((n) => context.run(`${n}`, () => n))), settings);
    for (const id of await Promise.all([trigger(url, settings), trigger(url, settings)]))
      expect(await resultOf(id)).toEqual([1, 2, 3]);
    expect(most).toBe(1);
  });

  test.concurrent('a schedule starts runs', async () => {
    const { client, qstash, serve } = await setUp();
    const destination = serve((context) =>
      context.run('read', () => [context.requestPayload, context.headers.get('x-user')]),
    );
    const { scheduleId } = await qstash.schedules.create({
      destination,
      cron: '* * * * * *',
      body: 'tick',
      headers: { 'X-User': 'cron' },
    });
    const log = await until(async () => (await client.logs({ state: 'RUN_SUCCESS' })).runs[0]);
    await qstash.schedules.delete(scheduleId);
    expect(log.workflowRunResponse).toBe('["tick","cron"]');
  });

  test.concurrent('a large journal is fetched by the SDK, also after a resume', async () => {
    const { client, serve, trigger, reaches, resultOf, receiver } = await setUp();
    let isBroken = true;
    const url = serve(async (context) => {
      const large = await context.run('large', () => 'x'.repeat(200_000));
      const parts = await Promise.all([
        context.run('a', () => 1),
        context.run('b', () => (isBroken ? Promise.reject(new Error('No')) : 2)),
      ]);
      return [large.length, parts];
    });
    const { dlqId } = await reaches(await trigger(url), 'RUN_FAILED');
    isBroken = false;
    expect(await resultOf((await client.dlq.resume({ dlqId })).workflowRunId)).toEqual([200_000, [1, 2]]);
    expect(Math.max(...receiver.arrivals.map(({ body }) => body.length))).toBeLessThan(100_000);
  });
});

test.concurrent(
  'version 1.3 notifies one run ahead of its wait, filters by label, and deletes dead letters',
  async () => {
    const { client, serve, trigger, resultOf, reaches } = await setUpWith(SDK_1_3);
    const notified = latch();
    const url = serve(async (context) => {
      await context.run('hold', () => notified);
      if (context.labels.includes('bad')) throw new Error('No');
      return (await context.waitForEvent('wait', 'go')).eventData;
    });
    const [good, other, bad] = [
      await trigger(url),
      await trigger(url, { label: 'other' }),
      await trigger(url, { label: ['x', 'bad'] }),
    ];
    await client.notify({ eventId: 'go', eventData: 'early', workflowRunId: good });
    await expect(client.notify({ eventId: 'go', workflowRunId: 'wfr_unknown' })).rejects.toMatchObject({ status: 404 });
    notified.open();
    expect(await resultOf(good)).toBe('early');
    // The endpoint says that it has no failure function.
    await until(async () => (await reaches(bad, 'RUN_FAILED')).failureFunction === undefined);
    expect(await client.cancel({ filter: { workflowUrl: url.slice(0, -1) } })).toEqual({ cancelled: 0 });
    expect(await client.cancel({ filter: { label: 'other', host: '127.0.0.1', fromDate: 1 } })).toEqual({
      cancelled: 1,
    });
    expect((await client.logs({ filter: { label: ['other', 'bad'] } })).runs.map((run) => run.workflowRunId)).toEqual([
      bad,
      other,
    ]);
    const [{ workflowRunId }] = (await client.dlq.restart({ filter: { label: 'bad' } })).workflowRuns;
    await reaches(workflowRunId, 'RUN_FAILED');
    expect(await client.dlq.delete({ all: true })).toMatchObject({ deleted: 1 });
  },
);
