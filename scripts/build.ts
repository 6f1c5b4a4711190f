import { spawnSync } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import buildConsole from '../apps/console/build.ts';
import manifest from '../package.json' with { type: 'json' };
import buildSdk from '../packages/sdk/build.ts';
import './generate.ts';
import { whenChanged } from './when-changed.ts';

const dist = resolve('dist');
const sdkDist = resolve('packages/sdk/dist');

await whenChanged(['packages/sdk', 'packages/core', 'tsconfig.json', 'package-lock.json'], sdkDist, () =>
  buildSdk(sdkDist),
);

await whenChanged(
  ['apps', 'packages', 'scripts', 'tsconfig.json', 'package.json', 'package-lock.json'],
  dist,
  async () => {
    await build({
      entryPoints: { sendwell: 'apps/cli/src/main.ts' },
      outdir: dist,
      chunkNames: 'chunks/[name]-[hash]',
      bundle: true,
      // Commands import their code on demand, so each loads only the chunks and dependencies that it needs.
      splitting: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.19',
      external: Object.keys(manifest.dependencies),
    });
    await buildConsole(dist);
    // This copy is `sendwell/sdk`.
    cpSync(sdkDist, join(dist, 'sdk'), { recursive: true });
  },
);

// Naming the folder keeps git from finding another project's repository above a copy of the source that has none.
const git = spawnSync('git', ['--git-dir=.git', 'rev-parse', '--verify', 'HEAD'], { encoding: 'utf8' });
writeFileSync(join(dist, 'version'), `${manifest.version}${git.status === 0 ? `+${git.stdout.slice(0, 7)}` : ''}\n`);
