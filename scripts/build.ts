import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import './generate.ts';
import { whenChanged } from './when-changed.ts';

const dist = resolve('dist');

await whenChanged(['apps', 'packages', 'scripts', 'package.json', 'package-lock.json'], dist, async () => {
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
  for (const hook of ['apps/console/build.ts', 'packages/sdk/build.ts'].filter((path) => existsSync(path))) {
    const part = (await import(resolve(hook))) as { default: (distDir: string) => Promise<void> };
    await part.default(dist);
  }
});
