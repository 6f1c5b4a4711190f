import { cliFor } from '../support/cli.ts';
import { jobsProject } from '../support/jobs.ts';
import { markFailed } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';

let system;
const clis = [];

// No deliverer runs, so only the commands change what is stored.
beforeAll(async () => (system = await startSystem({ deliverers: 0 })));
afterAll(() => Promise.all([...clis.map((cli) => cli.close()), system.close()]));

async function setUp() {
  const project = await jobsProject(system);
  const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: project.token });
  clis.push(cli);
  const { url } = project.receiver;
  return {
    project,
    run: (line) => cli.run(line.split(' ')),
    idsOf: async (line) => (await cli.json(line.split(' '))).map(({ id }) => id).sort(),
    statusesOf: (...ids) =>
      Promise.all(ids.map(async (id) => (await project.get(`/v1/deliveries/${id}`).expect(200)).body.data.status)),
    request: (fields) => project.send({ url, delay: '1h', ...fields }),
    message: async () => (await project.post(`/v2/publish/${url}`).set('Upstash-Delay', '1h')).body.messageId,
    job: async (fields) => (await project.enqueue({ delay_ms: 3_600_000, ...fields })).id,
  };
}

const printed = (line) => ({ code: 0, stdout: `${line}\n`, stderr: '' });
const refused = (text) => ({ code: 2, stdout: '', stderr: expect.stringContaining(text) });

test('--kind chooses what is listed, and requests are the default', async () => {
  const { idsOf, run, request, message, job } = await setUp();
  const ids = { request: await request(), message: await message(), job: await job() };
  expect(await idsOf('requests list')).toEqual([ids.request]);
  expect(await idsOf('requests list --kind Message')).toEqual([ids.message]);
  expect(await idsOf('requests list --kind job')).toEqual([ids.job]);
  expect(await idsOf('requests list --kind any')).toEqual(Object.values(ids).sort());
  expect(await idsOf('requests list --kind any --status failed')).toEqual([]);
  expect(await run('requests list --kind letter')).toEqual(refused('kind'));
});

test('a bulk cancel covers one kind, and --kind alone is not a filter', async () => {
  const { run, statusesOf, request, message } = await setUp();
  const ids = [await request(), await message(), await message()];
  expect(await run('requests cancel --kind message --yes')).toEqual(refused('Give an id, a filter or --all'));
  expect(await run('requests cancel --kind message --all')).toEqual(refused('Cancel 2 messages?'));
  expect(await run('requests cancel --kind message --all --yes')).toEqual(printed('Cancelled 2 messages'));
  expect(await statusesOf(...ids)).toEqual(['scheduled', 'cancelled', 'cancelled']);
  const later = await message();
  expect(await run('requests cancel --all --yes')).toEqual(printed('Cancelled 1 request'));
  expect(await statusesOf(ids[0], later)).toEqual(['cancelled', 'scheduled']);
});

test('a bulk replay of callbacks leaves failed requests alone', async () => {
  const { project, run, idsOf, request } = await setUp();
  const [cancelled, failed] = [await request({ callback_url: project.receiver.url }), await request()];
  expect(await run(`requests cancel ${cancelled}`)).toEqual(printed(`${cancelled} cancelled`));
  await markFailed(system, [failed, ...(await idsOf('requests list --kind callback'))]);
  expect(await run('requests replay --kind callback --all --yes')).toEqual(printed('Replayed 1 callback'));
  expect(await idsOf('requests list --kind callback')).toHaveLength(2);
  expect(await idsOf('requests list')).toEqual([cancelled, failed].sort());
});

test('jobs that match a filter are counted, and cancelled only when confirmed', async () => {
  const { run, idsOf, job } = await setUp();
  const [first, second, other] = [await job(), await job(), await job({ operation_id: 'patient' })];
  expect(await run('jobs cancel --yes')).toEqual(refused('Give an id, a filter or --all'));
  expect(await run(`jobs cancel ${first} --operation-id work`)).toEqual(refused('With an id'));
  expect(await run('jobs cancel --operation-id work --dry-run --yes')).toEqual(printed('Would cancel 2 jobs'));
  expect(await run('jobs cancel --operation-id work')).toEqual(refused('Cancel 2 jobs?'));
  expect(await run('jobs cancel --operation-id work --yes')).toEqual(printed('Cancelled 2 jobs'));
  expect(await idsOf('jobs list --status cancelled')).toEqual([first, second].sort());
  expect(await run(`jobs cancel ${other}`)).toEqual(printed(`${other} cancelled`));
});

test('a bulk retry takes dead jobs, and says why it skips one', async () => {
  const { run, idsOf, job } = await setUp();
  const [dead, superseded, cancelled] = [await job(), await job({ dedupe_key: 'k' }), await job()];
  await markFailed(system, [dead, superseded]);
  await run(`jobs cancel ${cancelled}`);
  const live = await job({ dedupe_key: 'k' });
  expect(await run('jobs retry --all --yes')).toEqual(
    printed('Retried 1 job, skipping 1 job whose dedupe key a live job holds'),
  );
  expect(await idsOf('jobs list --status pending')).toEqual([dead, live].sort());
  expect(await run('jobs retry --status cancelled --yes')).toEqual(printed('Retried 1 job'));
  expect(await run(`jobs retry ${superseded}`)).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('dedupe'),
  });
});

test('cancel-chain takes the jobs of one chain', async () => {
  const { project, run, idsOf, job } = await setUp();
  const root = await job({ authority: { kind: 'request', user_id: 'u-1', request_id: 'import-7' } });
  await project.spawn({ id: root }, { delay_ms: 3_600_000 }).expect(201);
  const other = await job();
  expect(await run('jobs cancel-chain import-7')).toEqual(printed('Cancelled 2 jobs'));
  expect(await idsOf('jobs list --status pending')).toEqual([other]);
});
