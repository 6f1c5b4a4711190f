import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Writes `sendwell/sdk`: one file of code, and declarations that refer to nothing outside their folder. */
export default async function buildSdk(distDir: string): Promise<void> {
  const outDir = join(distDir, 'sdk');
  await build({
    entryPoints: [here('src/index.ts')],
    outdir: outDir,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    external: ['jose'],
  });
  const tsc = here('../../node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', here('tsconfig.build.json'), '--outDir', outDir], { stdio: 'inherit' });
}
