import { cliFor } from '../support/cli.ts';
import { testCatalogue } from '../support/jobs.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const ESCAPES = '\x1b]0;title\x07\x9b2J\u202e';
const CONTROL = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u;

let system, receiver, cli;

beforeAll(async () => {
  system = await startSystem();
  receiver = await system.receiver(({ url }) => (url.startsWith('/bad') ? { status: 400, body: `no${ESCAPES}` } : 200));
  cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: system.token, SENDWELL_ADMIN_TOKEN: system.admin.token });
});
afterAll(() => Promise.all([cli.close(), system.close()]));

const words = (line) => line.split(' ');
const arrivalAt = (path) => until(() => receiver.arrivals.find(({ url }) => url === path));

test('send keeps the digits of JSON and the bytes of a raw body', async () => {
  const input = '\ufeff{ "id": 9007199254740993,\r\n "price": 1.10 }\r\n';
  const sent = await cli.json(['send', `${receiver.url}/json`, '-d', '@-', '-H', 'X-A: b:c', '--wait'], { input });
  expect(sent.status).toBe('succeeded');
  expect(await arrivalAt('/json')).toMatchObject({
    text: '{"id":9007199254740993,"price":1.10}',
    headers: { 'x-a': 'b:c' },
  });
  await cli.json(['send', `${receiver.url}/raw`, '-X', 'put', '--raw', `@${cli.file('bytes', Buffer.of(0, 255, 10))}`]);
  expect(await arrivalAt('/raw')).toMatchObject({ method: 'PUT', body: Buffer.of(0, 255, 10) });
});

test('an endpoint takes its secret from a file, and gets an event as it was written', async () => {
  const secret = `whsec_${'A'.repeat(32)}`;
  const create = `endpoints create ${receiver.url}/events --tenant acme --event-types a.*,b --secret`;
  expect(await cli.json([...words(create), `@${cli.file('secret', `\ufeff${secret}\r\n`)}`])).toMatchObject({ secret });
  const sent = await cli.run(words('events send a.b --tenant acme -d {"n":1.10}'));
  expect(sent.stdout).toMatch(/^evt_\w+ goes to 1 endpoint\n$/);
  expect((await arrivalAt('/events')).text).toContain('"data":{"n":1.10}');
});

test("an endpoint's call for a token takes parameters and headers", async () => {
  const auth = `--token-url ${receiver.url} --client-id a --client-secret b --token-param resource=c --token-header X-Key:d`;
  expect((await cli.json(words(`endpoints create ${receiver.url} ${auth}`))).auth).toMatchObject({
    params: { resource: '[REDACTED]' },
    headers: { 'X-Key': '[REDACTED]' },
  });
});

test('a reminder is sent ahead, moved and cancelled', async () => {
  const { id } = await cli.json(words(`send ${receiver.url} --delay 90d`));
  const at = new Date(Date.now() + 86_400_000).toISOString();
  expect((await cli.json(['requests', 'move', id, '--at', at])).scheduled_at).toBe(at);
  expect((await cli.run(['requests', 'cancel', id])).stdout).toBe(`${id} cancelled\n`);
});

test("last hour's failures are listed, and replayed only when confirmed", async () => {
  const failed = await cli.run(words(`send ${receiver.url}/bad --queue fails --wait`));
  expect([failed.code, failed.stdout]).toEqual([1, expect.stringMatching(/400.*\nreq_\w+ failed/)]);
  const filter = '--queue fails --completed-after 1h';
  expect((await cli.run(words(`requests list ${filter}`))).stdout).toMatch(/^ID +STATUS.*\nreq_\w+ +failed .*\/bad\n$/);
  const unconfirmed = await cli.run(words(`requests replay ${filter}`));
  expect([unconfirmed.code, unconfirmed.stderr]).toEqual([2, 'error: Replay 1 request? Add --yes to go ahead\n']);
  expect((await cli.run(words(`requests replay ${filter} --yes`))).stdout).toBe('Replayed 1 request\n');
  const [id] = /req_\w+/.exec(failed.stdout);
  expect((await cli.run(['requests', 'show', id])).stdout).toMatch(/^replays +req_\w+ \w+$/m);
  const replay = await system.detail((await system.detail(id)).replays[0].id);
  const again = await cli.run(words(`requests replay --queue fails --created-before ${replay.created_at}`));
  expect(again.stdout).toBe('Replayed 0 requests, skipping 1 request that had been replayed before\n');
});

test('a list stops at its limit and says so, and --all gives one JSON array', async () => {
  const requests = Array.from({ length: 401 }, () => ({ url: receiver.url, queue: 'many', delay: '1h' }));
  await system.post('/v1/requests/batch', { requests }).expect(201);
  const { stdout, stderr } = await cli.run(words('requests list --queue many -n 3'));
  expect([stdout.split('\n').length, stderr]).toEqual([5, expect.stringContaining('the first 3')]);
  expect(await cli.json(words('requests list --queue many --all'))).toHaveLength(401);
  const piped = cli.start(words('requests list --all'));
  piped.child.stdout.destroy();
  expect([await piped.exited, piped.stderr]).toEqual([0, '']);
});

test("nobody's text reaches the terminal as a control sequence", async () => {
  const request = { url: `${receiver.url}/bad`, metadata: { [ESCAPES]: ESCAPES }, dedupe_key: ESCAPES };
  const id = await system.send(request);
  await system.reaches(id, 'failed');
  const outputs = await Promise.all([
    cli.run(['requests', 'show', id]),
    cli.run(['requests', 'show', id, '--json']),
    cli.run([
      'import',
      cli.file('escapes.jsonl', `${JSON.stringify({ url: receiver.url, [ESCAPES]: 1 })}\n${ESCAPES}`),
    ]),
    cli.run(['catalogue', 'upload', cli.file('escapes.json', JSON.stringify({ [ESCAPES]: 1 }))]),
  ]);
  for (const { stdout, stderr } of outputs) {
    expect(stdout + stderr).toContain('0;title');
    expect(stdout + stderr).not.toMatch(CONTROL);
  }
  expect(JSON.parse(outputs[1].stdout).metadata).toEqual(request.metadata);
});

test.each([
  [2, 'send nowhere', /^error: url: /],
  [2, 'send https://example.com -d {', /--data: Not valid JSON/],
  [2, 'requests list --limit 0', /1 or more/],
  [2, 'requests cancel --yes', /Give an id, a filter or --all/],
  [2, 'requests cancel req_1 --dry-run', /With an id/],
  [3, 'usage --api-key wrong', /error/],
  [4, 'requests show req_none --json', /^{"error":{"code":"not_found"/],
])('exits with %i for %s', async (code, line, message) => {
  expect(await cli.run(words(line))).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
});

test('exits with 7 when the server gives no answer', async () => {
  const broken = await system.receiver((_arrival, res) => void res.destroy());
  const result = await cli.run(['schedules', 'delete', 'sch_1', '--yes', '--server', broken.url]);
  expect(result).toMatchObject({ code: 7, stderr: expect.stringContaining('Is Sendwell running?') });
});

test('listen verifies, also after a rotation, and tail sees each outcome once', async () => {
  const listen = cli.start(words('listen --port 0 --json'));
  const tail = cli.start(words('requests tail --queue tailed --status succeeded --json'));
  const [url] = await until(() => /http:[\d./:]+\d/.exec(listen.stderr));
  await until(() => tail.stderr.includes('Waiting'));
  expect((await fetch(url, { method: 'POST', body: 'forged' })).status).toBe(401);
  await cli.json(words('secrets rotate'));
  await cli.json(words('secrets rotate'));
  const linesOf = ({ stdout }, count) =>
    stdout.split('\n').length > count &&
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const ids = [];
  for (const body of [1, 2]) {
    ids.push(await system.send({ url, body, queue: 'tailed' }));
    await until(() => linesOf(tail, body));
  }
  expect(linesOf(tail, 2).map(({ id }) => id)).toEqual(ids);
  expect(linesOf(listen, 3).map(({ verified, body }) => `${verified} ${body}`)).toEqual([
    'false forged',
    'true 1',
    'true 2',
  ]);
  for (const { child } of [listen, tail]) child.kill();
});

test('a daily schedule keeps its zone and its request when its time changes', async () => {
  const create = words(`schedules create digest --timezone Asia/Tokyo --url ${receiver.url}/digest -d [1]`);
  const { id } = await cli.json([...create, '--cron', '0 9 * * *']);
  const updated = await cli.json(['schedules', 'update', id, '--cron', '0 8 * * *']);
  expect(updated).toMatchObject({
    timing: { expression: '0 8 * * *', timezone: 'Asia/Tokyo' },
    request: { body: [1] },
  });
  await cli.json(['schedules', 'pause', id]);
  expect((await cli.run(words('schedules list'))).stdout).toMatch(/digest +paused +0 8 \* \* \* Asia\/Tokyo/);
  const unconfirmed = await cli.run(['schedules', 'delete', id]);
  expect([unconfirmed.code, unconfirmed.stderr]).toEqual([2, expect.stringMatching(/schedule "digest"\? Add --yes/)]);
  expect((await cli.run(['schedules', 'delete', id, '--yes'])).stdout).toBe(`${id} deleted\n`);
});

test('queue limits are set and cleared', async () => {
  await cli.json(words('queues set mail --parallelism 5 --rate 100/m --ordered'));
  const queue = await cli.json(words('queues set mail --parallelism none'));
  expect(queue).toMatchObject({ parallelism: null, rate: { limit: 100, period_seconds: 60 }, ordered: true });
  expect((await cli.run(words('queues list'))).stdout).toMatch(/mail +active +- +100\/60s +yes/);
});

test('a catalogue is uploaded from YAML, read back and used', async () => {
  const file = cli.file('jobs.yaml', `base_url: ${receiver.url}\r\ntriggers:\r\n  <<: {start: [file]}\r\n`);
  const openapi = cli.file('openapi.json', JSON.stringify(testCatalogue().openapi));
  const uploaded = await cli.run(['catalogue', 'upload', file, '--openapi', openapi]);
  expect(uploaded.stdout).toMatch(/file +GET \/files\/{id} +5 +30s +start/);
  await cli.json(words('catalogue upload -'), { input: (await cli.run(words('catalogue show --json'))).stdout });
  const { job } = await cli.json(words('jobs enqueue file --caller start --user u --param id=7 --query a=b'));
  await arrivalAt('/files/7?a=b');
  expect(await cli.json(words('jobs list --user-id u --created-after 1h'))).toMatchObject([{ id: job.id }]);
});

test('a catalogue whose aliases would fill the memory is refused', async () => {
  const levels = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  const result = await cli.run(words('catalogue upload -'), { input: ['a0: &a0 x', ...levels].join('\n') });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('aliases') });
});

test('a QStash message is shown with its attempts', async () => {
  const { messageId } = (await system.post(`/v2/publish/${receiver.url}/message`).expect(201)).body;
  expect((await cli.run(['requests', 'tail', messageId])).code).toBe(0);
  expect((await cli.run(['requests', 'show', messageId])).stdout).toMatch(/status +succeeded.*ATTEMPT.* 200/s);
});

test('a key is made with scopes, prints a payload, and is named in the audit', async () => {
  const id = await system.send({ url: receiver.url, raw_body: 'a\r\nb', delay: '1h' });
  const { project_id } = (await system.get('/v1/usage')).body.data;
  const { api_key } = await cli.json(['keys', 'create', project_id, '--name', 'support', '--scopes', 'read, payloads']);
  expect((await cli.run(['requests', 'payload', id, '--api-key', api_key])).stdout).toBe('a\r\nb');
  expect((await cli.run(['audit', '--resource', id])).stdout).toMatch(/support +getRequestPayload +req_/);
});

test('a project is created, limited and deleted', async () => {
  const { id, api_key } = await cli.json(words('projects create shop --monthly-requests 0'));
  expect((await cli.run(['send', receiver.url, '--api-key', api_key])).code).toBe(6);
  expect(await cli.json(['keys', 'list', id])).toMatchObject([{ last_four: api_key.slice(-4) }]);
  expect((await cli.run(['projects', 'delete', id])).code).toBe(2);
  expect((await cli.run(['projects', 'delete', id, '--yes'])).stdout).toBe(`${id} deleted\n`);
});
