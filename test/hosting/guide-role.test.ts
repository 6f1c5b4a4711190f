// Runs the manual's own SQL and commands, as a role that has no rights but those which the manual gives it.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { migrate } from '@sendwell/store/db/migrate';
import { runSql } from '../support/postgres.ts';
import { createDatabase, testEnv, withSystem } from '../support/system.ts';

const [username, password] = [`role_${randomBytes(6).toString('hex')}`, randomBytes(12).toString('hex')];
const asRole = (url) => Object.assign(new URL(url), { username, password }).href;
const nameOf = (url) => new URL(url).pathname.slice(1);
const linesOf = (page, pattern) => readFileSync(`docs/${page}.md`, 'utf8').match(pattern);

const [createRole, ...grants] = linesOf('deploying', /(?<=```sql\n)CREATE ROLE[^`]*;/)[0]
  .replaceAll(/(?<!SCHEMA )\bsendwell\b/g, username)
  .replace('<password>', password)
  .split('\n');

async function lockedDownDatabase() {
  const url = await createDatabase();
  await runSql(url, `REVOKE ALL ON DATABASE ${nameOf(url)} FROM PUBLIC`);
  return url;
}

async function preparedDatabase() {
  const url = await lockedDownDatabase();
  await runSql(url, grants.join('').replace('DATABASE app', `DATABASE ${nameOf(url)}`));
  return url;
}

const dir = mkdtempSync(join(tmpdir(), 'sendwell-dump-'));
beforeAll(() => runSql(process.env.TEST_DATABASE_URL, createRole));
afterAll(() => rmSync(dir, { recursive: true }));

test('the role installs Sendwell, backs it up and restores it', async () => {
  const urls = { app: asRole(await preparedDatabase()), restored: asRole(await preparedDatabase()) };
  const env = await testEnv({ DATABASE_URL: `${urls.app}?schema=sendwell` });
  const id = await withSystem({ env, deliverers: 0 }, (system) =>
    system.send({ url: 'http://127.0.0.1/', delay: '1d' }),
  );
  for (const line of linesOf('guarantees', /^pg_(dump|restore) .*/gm)) {
    const [program, ...args] = line.replace(/postgresql:\S+\/(\w+)/, (_, name) => urls[name]).split(' ');
    await promisify(execFile)(program, args, { cwd: dir });
  }
  const restored = { ...env, DATABASE_URL: `${urls.restored}?schema=sendwell` };
  await withSystem({ env: restored, deliverers: 0 }, (system) => system.reaches(id, 'scheduled'));
});

test('each right that is missing is named', async () => {
  const url = await lockedDownDatabase();
  const failure = () => migrate(`${asRole(url)}?schema=sendwell`).catch((error) => error.message);
  expect(await failure()).toMatch('GRANT CONNECT ON DATABASE');
  await runSql(url, `GRANT CONNECT ON DATABASE ${nameOf(url)} TO ${username}`);
  expect(await failure()).toMatch('CREATE SCHEMA "sendwell" AUTHORIZATION');
  await runSql(url, `CREATE SCHEMA sendwell; GRANT USAGE ON SCHEMA sendwell TO ${username}`);
  expect(await failure()).toMatch('needs the right CREATE on the schema');
  await runSql(url, `GRANT CREATE ON SCHEMA sendwell TO ${username}`);
  expect(await failure()).toMatch(new RegExp(`GRANT TEMPORARY ON DATABASE "${nameOf(url)}" TO "${username}"$`));
});
