// Runs the manual's examples. Blocks fenced as sh or js are run, and those fenced otherwise are not.
import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { startSystem } from '../support/system.ts';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs', { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

const blocksOf = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map((match) => match[1]);
const hasExamples = (page) => /^```(sh|js)$/m.test(readFileSync(page, 'utf8'));

/** A user's project folder, with Sendwell and the QStash client installed. */
function makeProjectFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-docs-'));
  mkdirSync(join(dir, 'node_modules/.bin'), { recursive: true });
  symlinkSync(resolve('.'), join(dir, 'node_modules/sendwell'));
  for (const name of ['@sendwell', '@upstash', 'express'])
    symlinkSync(resolve('node_modules', name), join(dir, 'node_modules', name));
  symlinkSync(resolve('dist/sendwell.js'), join(dir, 'node_modules/.bin/sendwell'));
  return dir;
}

test.each(PAGES.filter(hasExamples))('the examples of %s run', async (page) => {
  const system = await startSystem();
  const dir = makeProjectFolder();
  try {
    const receiver = await system.receiver();
    const text = readFileSync(page, 'utf8')
      .replaceAll(/https:\/\/([\w-]+\.)*example\.com/g, receiver.url)
      .replaceAll(/([\w-]+\.)*example\.com/g, '127.0.0.1');
    const qstashKeys = (await system.get('/v2/keys').expect(200)).body;
    const env = {
      PATH: `${join(dir, 'node_modules/.bin')}:${process.env.PATH}`,
      HOME: dir,
      XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
      SENDWELL_URL: system.url,
      SENDWELL_API_KEY: system.token,
      SENDWELL_ADMIN_TOKEN: system.admin.token,
      QSTASH_URL: system.url,
      QSTASH_TOKEN: system.token,
      QSTASH_CURRENT_SIGNING_KEY: qstashKeys.current,
      QSTASH_NEXT_SIGNING_KEY: qstashKeys.next,
    };
    const run = (program, ...args) =>
      promisify(execFile)(program, args, { cwd: dir, env, timeout: 120_000 }).then(
        () => 'ran',
        (error) => `${error.stderr}${error.stdout}`,
      );
    const strictCurl = 'curl() { command curl --silent --show-error --fail-with-body "$@"; }';
    expect(
      await run('bash', '--norc', '-euo', 'pipefail', '-c', [strictCurl, ...blocksOf(text, 'sh')].join('\n')),
    ).toBe('ran');
    for (const block of blocksOf(text, 'js')) {
      writeFileSync(join(dir, 'example.mjs'), block);
      expect(await run(process.execPath, 'example.mjs')).toBe('ran');
    }
  } finally {
    await system.close();
    rmSync(dir, { recursive: true });
  }
});

const anchorsOf = (text) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link within the manual leads somewhere', () => {
  const broken = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return existsSync(target) && (!anchor || anchorsOf(readFileSync(target, 'utf8')).includes(anchor))
          ? []
          : `${page}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});
