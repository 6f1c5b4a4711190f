// The filters of the console's lists of messages, runs and dead letters. A bulk action must cover what its list shows.
import { dataOf } from '../support/endpoints.ts';
import { until } from '../support/until.ts';
import { stepsOf, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

/** Each row of these tests has a path of its own, of one letter. */
const lettersOf = (items) => [...new Set(items.map(({ url }) => url.at(-1)))].sort().join('');
const idsOf = (items) => items.map(({ id }) => id);

function consoleOf({ system, project }) {
  const get = (path) => system.admin.get(`/admin/api/projects/${project.id}/${path}`);
  async function list(path) {
    if (!path.startsWith('qstash/dlq')) return (await dataOf(get(path))).items;
    // Dead letters have no list of their own, but only a count.
    const { ids } = await dataOf(get(path.replace('dlq', 'dlq/ids')));
    return Promise.all(ids.map((id) => dataOf(get(`deliveries/${id}`))));
  }
  /** Checks which rows each query finds. */
  async function finds(path, expected) {
    const found = {};
    for (const query of Object.keys(expected)) {
      const items = await list(`${path}?${query}`);
      found[query] = lettersOf(items);
      if (!['qstash/messages', 'qstash/dlq'].includes(path))
        expect((await dataOf(get(`${path}/ids?${query}`))).ids).toEqual(idsOf(items));
    }
    expect(found).toEqual(expected);
  }
  return { get, list, finds };
}

/** Queries around the moment when a row was made. Both bounds leave that moment out. */
function around({ created_at }) {
  const at = (ms) => new Date(Date.parse(created_at) + ms).toISOString();
  const between = (from, to) => `created_after=${at(from)}&created_before=${at(to)}`;
  return { within: between(-1, 1), after: between(0, 1), before: between(-1, 0) };
}

test('messages and their dead letters are found by each filter', async () => {
  const parts = await setUp();
  const { project, receiver, app } = parts;
  const { get, list, finds } = consoleOf(parts);
  const { host, hostname } = new URL(receiver.url);
  app.other = ({ url }) => ({ '/d': 200, '/q': 503 })[url] ?? 500;
  const post = async (path, more) =>
    (
      await project
        .post(`/v2/${path}`)
        .set({ 'Upstash-Retries': 0, ...more })
        .expect(201)
    ).body;
  await post(`schedules/${receiver.url}/s`, { 'Upstash-Cron': '* * * * * *', 'Upstash-Schedule-Id': 'tick' });
  await project.post('/v2/topics/all/endpoints', { endpoints: [{ url: `${receiver.url}/g` }] }).expect(200);
  await post('publish/all');
  await post(`enqueue/mail/${receiver.url}/q`, { 'Upstash-Label': 'red,blue' });
  await post(`publish/${receiver.url}/f`, {
    'Upstash-Flow-Control-Key': 'k',
    'Upstash-Retries': 1,
    'Upstash-Retry-Delay': 0,
  });
  await post(`publish/${receiver.url}/d`, { 'Upstash-Label': 'red' });
  await post(`publish/${receiver.url}/w`, { 'Upstash-Delay': '1d' });
  const cancelled = await post(`publish/${receiver.url}/c`, { 'Upstash-Delay': '1d' });
  await project.delete(`/v2/messages/${cancelled.messageId}`).expect(200);
  await until(async () => lettersOf(await list('qstash/dlq')) === 'fgqs');
  await project.delete('/v2/schedules/tick').expect(200);
  await until(async () => (await list('qstash/messages?status=queued,delivering')).length === 0);

  const { within, after, before } = around((await list('qstash/dlq?path=/q'))[0]);
  const inBoth = {
    'url_group=all': 'g',
    'queue_name=mail': 'q',
    'flow_key=k': 'f',
    'flow_key=k&queue_name=mail': '',
    'schedule=tick': 's',
    'path=/g': 'g',
    [`url=${receiver.url}/f`]: 'f',
    'label=blue': 'q',
    'response_status=503': 'q',
    'caller_ip=192.0.2.1': '',
    [`host=${hostname}:1`]: '',
    [`path=/q&${within}`]: 'q',
    [`path=/q&${after}`]: '',
    [`path=/q&${before}`]: '',
  };
  const everything = [`host=${host}`, `host=${hostname}`, 'caller_ip=127.0.0.1'].map((query) => [query, 'fgqs']);
  await finds('qstash/dlq', { ...inBoth, ...Object.fromEntries(everything), 'label=red': 'q' });
  await finds('qstash/messages', {
    ...inBoth,
    [`host=${host}&caller_ip=127.0.0.1&label=red`]: 'dq',
    [`schedule_id=${(await list('qstash/messages?path=/s'))[0].schedule_id}`]: 's',
    'logged=CREATED': 'cdfgqsw',
    'logged=ACTIVE': 'dfgqs',
    'logged=DELIVERED': 'd',
    'logged=ERROR': 'fgqs',
    'logged=RETRY': 'f',
    'logged=FAILED&label=red': 'q',
    'logged=FAILED&status=succeeded': '',
    'logged=CANCELED': 'c',
    'status=scheduled&caller_ip=127.0.0.1': 'w',
  });

  const first = await dataOf(get('qstash/messages?label=red&caller_ip=127.0.0.1&limit=1'));
  await finds('qstash/messages', { [`label=red&caller_ip=127.0.0.1&cursor=${first.next_cursor}`]: 'q' });
  for (const path of ['messages?logged=LOST', 'messages?lable=red', 'dlq/ids?path=', 'dlq/ids?lable=red'])
    await get(`qstash/${path}`).expect(422);
});

test('runs and their dead letters are found by each filter', async () => {
  const parts = await setUp();
  const { project, receiver, app, serve, trigger, reaches } = parts;
  const { get, list, finds } = consoleOf(parts);
  const { host, hostname } = new URL(receiver.url);
  app.other = ({ url, headers }) =>
    url === '/a' ? 503 : headers['upstash-workflow-is-failure'] ? { status: 200, body: '{}' } : 500;
  const served = serve((context) => context.run('only', () => 1));
  const names = {
    a: await trigger(`${receiver.url}/a`, { label: 'red', flowControl: { key: 'k', parallelism: 1 } }),
    b: await trigger(`${receiver.url}/b`),
    x: await trigger(`${receiver.url}/x`, { label: 'red' }),
    s: await trigger(`${served}/s`),
    w: await trigger(`${receiver.url}/w`, { delay: '1d' }),
  };
  const step = stepsOf(await reaches(names.s, 'RUN_SUCCESS')).at(-1);
  await until(async () => lettersOf(await list('runs?failure_function=CALLBACK_SUCCESS')) === 'bx');
  await until(async () => lettersOf(await list('runs?failure_function=CALLBACK_FAIL')) === 'a');
  await project.delete(`/v2/workflows/dlq/${(await reaches(names.x, 'RUN_FAILED')).dlqId}`).expect(200);

  const { within, after, before } = around((await list('runs?path=/a'))[0]);
  await finds('runs', {
    'status=running': 'w',
    'status=failed&label=red': 'ax',
    [`name=${names.b}`]: 'b',
    [`name=${names.b}&status=running`]: '',
    [`url_prefix=${served}`]: 's',
    [`host=${host}`]: 'abswx',
    [`host=${hostname}&caller_ip=127.0.0.1`]: 'abswx',
    [`host=${hostname}:1`]: '',
    'caller_ip=192.0.2.1': '',
    'path=/b': 'b',
    'flow_key=k': 'a',
    [`step_id=${step.messageId}`]: 's',
    'response_status=500': 'bx',
    [`path=/a&${within}`]: 'a',
    [`path=/a&${after}`]: '',
    [`path=/a&${before}`]: '',
    'in_dlq=true': 'ab',
    'in_dlq=true&label=red': 'a',
    'in_dlq=true&response_status=500': 'b',
    'in_dlq=true&failure_function=CALLBACK_FAIL': 'a',
  });
  for (const path of ['runs?failure_function=LOST', 'runs/ids?label=', 'runs/ids?lable=red'])
    await get(path).expect(422);
});
