import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cliFor } from '../support/cli.ts';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';

let system, project, cli, file;

beforeAll(async () => (system = await startSystem({ deliverers: 0 })));
afterAll(() => system.close());
beforeEach(async () => {
  project = await system.project();
  cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: project.token });
  file = join(cli.dir, FILE);
});
afterEach(() => cli.close());

const FILE = 'requests.jsonl';
const line = (n, more) => JSON.stringify({ url: `http://127.0.0.1/${n}`, delay: '1d', ...more });
const range = (count) => Array.from({ length: count }, (_, n) => n);
const write = (lines) => cli.file(FILE, lines.join('\n'));
const runImport = (...args) => cli.json(['import', file, ...args]);
const journalFile = (ending) => join(`${file}.sendwell`, `${project.id}.${ending}`);

/** The numbers of the project's requests, in the order of acceptance. */
async function stored({ id } = project) {
  const rows = await system.sql('SELECT url FROM delivery WHERE project_id = $1 ORDER BY id', [id]);
  return rows.map(({ url }) => Number(url.split('/').pop()));
}

/** Starts an import whose second batch is left without an answer, after the server has stored it or before. */
async function stallSecondBatch({ isStored }) {
  const stalled = latch();
  const proxy = await system.receiver(async ({ method, url, headers, body, index }) => {
    const forward = () => fetch(system.url + url, { method, headers, body: body.length > 0 ? body : undefined });
    const answer = index < 2 || isStored ? await forward() : undefined;
    // An answer that is left unread holds its socket open, and with it the worker.
    const text = await answer?.text();
    return index < 2 ? { status: answer.status, body: text } : stalled.open();
  });
  const running = cli.start(['import', file, '--server', proxy.url]);
  await stalled;
  return () => running.stop('SIGKILL');
}

test('each line is sent once, in order, whatever is appended, removed or respaced', async () => {
  write([line(1), line(1), line(2)]);
  expect(await runImport()).toEqual({ accepted: 3, skipped: 0, rejected: 0 });
  cli.file(FILE, `\ufeff${[line(3), '', line(1).replace(':', ' : '), line(1), line(1), line(4)].join('\r\n')}\r\n`);
  await system.sql('DELETE FROM idempotency_record WHERE owner = $1', [project.id]);
  expect(await runImport()).toEqual({ accepted: 3, skipped: 2, rejected: 0 });
  expect(await runImport()).toEqual({ accepted: 0, skipped: 5, rejected: 0 });
  expect(await stored()).toEqual([1, 1, 2, 3, 1, 4]);
});

test('bad lines are named, the others go, and fixed ones follow', async () => {
  await project.send(JSON.parse(line(0, { dedupe_key: 'taken' })));
  const bad = ['{"url": ', '7', line(4, { max_attempts: 0 }), line(5, { url: 'x' }), line(6, { dedupe_key: 'taken' })];
  cli.file(FILE, Buffer.from([line(1), ...bad, line(7, { body: 'é' }), line(8)].join('\n'), 'latin1'));
  const { code, stdout, stderr } = await cli.run(['import', file]);
  expect([code, stdout]).toEqual([1, '2 accepted, 0 already imported, 6 rejected\n']);
  for (const problem of [
    '2: Not valid JSON',
    '3: It must be',
    '4: max_attempts',
    '5: url',
    '6: ',
    '7: It is not UTF-8',
  ]) {
    expect(stderr).toContain(`${FILE}:${problem}`);
  }
  write(range(8).map((n) => line(n + 1)));
  expect(await runImport()).toEqual({ accepted: 6, skipped: 2, rejected: 0 });
  expect(await stored()).toEqual([0, 1, 8, 2, 3, 4, 5, 6, 7]);
});

test.each([true, false])('a kill in mid-batch (stored: %p) loses and repeats nothing', async (isStored) => {
  const lines = range(2100).map((n) => line(n));
  write(lines);
  const kill = await stallSecondBatch({ isStored });
  expect(await cli.run(['import', file])).toMatchObject({ code: 5, stderr: expect.stringContaining('Another import') });
  await kill();
  expect(await stored()).toHaveLength(isStored ? 2000 : 1000);
  appendFileSync(journalFile('accepted'), '\n{"key":"cut sh');
  write([line(2100), ...lines]);
  await runImport();
  expect(await stored()).toEqual([...range(2000), 2100, ...range(2100).slice(2000)]);
  expect((await runImport()).accepted).toBe(0);
});

test.each([
  ['skip', true],
  ['send', false],
])('a batch in doubt for over a day waits for --in-doubt %s', async (action, isStored) => {
  write(range(1001).map((n) => line(n)));
  const kill = await stallSecondBatch({ isStored });
  await kill();
  const pending = JSON.parse(readFileSync(journalFile('pending'), 'utf8'));
  writeFileSync(journalFile('pending'), JSON.stringify({ ...pending, sentAt: pending.sentAt - 86_400_000 }));
  await system.sql('DELETE FROM idempotency_record WHERE owner = $1', [project.id]);
  expect(await cli.run(['import', file])).toMatchObject({ code: 5, stderr: expect.stringContaining('--in-doubt') });
  await runImport('--in-doubt', action);
  expect(await stored()).toEqual(range(1001));
});

test('with its journal lost, an unchanged file is still not sent twice, even if its batches are equal', async () => {
  write(range(2000).map(() => line(1)));
  await runImport();
  rmSync(`${file}.sendwell`, { recursive: true });
  await runImport();
  expect(await stored()).toHaveLength(2000);
});

test('another project or label gets every line anew', async () => {
  write([line(1)]);
  const other = await system.project();
  for (const args of [[], ['--label', 'again'], ['--api-key', other.token]]) await runImport(...args);
  expect([await stored(), await stored(other)]).toEqual([[1, 1], [1]]);
});

test('it stops at the plan limit, and goes on once that is raised', async () => {
  const limit = (monthly_requests) =>
    system.admin.patch(`/v1/admin/projects/${project.id}`, { plan: { monthly_requests } });
  await limit(3);
  write(range(10).map((n) => line(n)));
  expect(await cli.run(['import', file])).toMatchObject({ code: 6, stdout: expect.stringMatching(/^3 accepted/) });
  await limit(null);
  await runImport();
  expect(await stored()).toEqual(range(10));
});

test('from a pipe, the last line with a dedupe key wins, with its digits intact', async () => {
  const input = [1, '9007199254740993.10'].map((v) =>
    line(1, { dedupe_key: 'k', metadata: { v: '#' } }).replace('"#"', v),
  );
  expect((await cli.run(['import', '-'], { input: input.join('\n') })).stderr).toContain('--journal');
  await cli.json(['import', '-', '--journal', join(cli.dir, 'notes')], { input: input.join('\n') });
  const rows = await system.sql(`SELECT metadata->>'v' AS v FROM delivery WHERE project_id = $1`, [project.id]);
  expect(rows).toEqual([{ v: '9007199254740993.10' }]);
});

test('a JSON array is refused whole', async () => {
  write(['[', line(1), ']']);
  expect(await cli.run(['import', file])).toMatchObject({ code: 2, stderr: expect.stringContaining('not JSON Lines') });
  expect(await stored()).toEqual([]);
});
