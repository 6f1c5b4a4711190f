import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

const FORMATS = [
  { format: 'esm', code: 'index.js', declarations: 'index.d.ts' },
  { format: 'cjs', code: 'index.cjs', declarations: 'index.d.cts' },
] as const;

/** Writes one file of code for `import`, one for `require`, and declarations that refer to nothing outside `outDir`. */
export default async function buildSdk(outDir: string): Promise<void> {
  for (const { format, code, declarations } of FORMATS) {
    await build({
      entryPoints: [here('src/index.ts')],
      outfile: join(outDir, code),
      bundle: true,
      format,
      platform: 'node',
      target: 'node20.19',
    });
    writeFileSync(join(outDir, declarations), `export * from './declarations/index.js';\n`);
  }
  const shared = join(outDir, 'declarations');
  const tsc = here('../../node_modules/typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', here('tsconfig.build.json'), '--outDir', shared], { stdio: 'inherit' });
  // TypeScript lets both kinds of module use CommonJS declarations, so one set is enough.
  writeFileSync(join(shared, 'package.json'), '{ "type": "commonjs" }\n');
}
