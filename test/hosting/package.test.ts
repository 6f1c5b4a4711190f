import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';
import { build } from 'esbuild';

const root = packageRoot();

let packed;
beforeAll(() => {
  const report = execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], { cwd: root, stdio: 'pipe' });
  packed = Object.values(JSON.parse(report))[0].files.map((file) => file.path);
});

test('the package holds everything that is read at run time, and no source', () => {
  const migrations = readdirSync(join(root, 'prisma/migrations')).filter((name) => /^\d/.test(name));

  expect(packed).toEqual(
    expect.arrayContaining([
      'LICENSE',
      'dist/sendwell.js',
      'dist/version',
      'dist/console/index.html',
      'dist/sdk/index.js',
      'dist/sdk/index.cjs',
      'dist/sdk/index.d.ts',
      ...migrations.map((name) => `prisma/migrations/${name}/migration.sql`),
    ]),
  );
  expect(packed.filter((path) => /^(apps|packages|test)\/|\.env/.test(path))).toEqual([]);
});

test('the package holds every file that its README and its other pages link to', () => {
  const targets = packed
    .filter((path) => path.endsWith('.md'))
    .flatMap((page) =>
      [...readFileSync(join(root, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) =>
        join(dirname(page), path),
      ),
    );
  const isPacked = (target) => packed.some((path) => path === target || path.startsWith(`${target}/`));
  expect(targets).toContain('docs/requests.md');
  expect(targets.filter((target) => !isPacked(target))).toEqual([]);
});

test('the version names the commit that was built', () => {
  const run = (program, ...args) => execFileSync(program, args, { cwd: root, encoding: 'utf8' }).trim();
  const commit = existsSync(join(root, '.git')) ? `+${run('git', 'rev-parse', 'HEAD').slice(0, 7)}` : '';
  const { version } = JSON.parse(readFileSync(join(root, 'package.json')));
  expect(run(process.execPath, 'dist/sendwell.js', '--version')).toBe(version + commit);
});

test.each(['dist/sendwell.js', 'dist/sdk/index.js'])('%s loads none of the server up front', async (entry) => {
  const options = { absWorkingDir: root, bundle: true, format: 'esm', platform: 'node', packages: 'external' };
  const { metafile } = await build({ ...options, entryPoints: [entry], metafile: true, write: false });
  const loaded = new Set([entry]);
  for (const path of loaded) {
    for (const next of metafile.inputs[path]?.imports ?? [])
      if (next.kind === 'import-statement') loaded.add(next.path);
  }
  expect(loaded.size).toBeGreaterThan(1);
  expect(
    [...loaded].filter((name) => /^(express|pg|got|bullmq|ioredis|pino|@prisma|@opentelemetry)\b/.test(name)),
  ).toEqual([]);
});
