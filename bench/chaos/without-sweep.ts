import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';

/** The sweep's step, as it stands in the deliverer's list of tasks. */
const SWEEP_STEP = /(?<=steps: \{ )sweepLanes, /;

/** Copies the build into `dir`, takes the sweep out of the copy, and gives its binary. */
export function buildWithoutSweep(dir: string): string {
  for (const part of ['dist', 'package.json']) cpSync(join(packageRoot(), part), join(dir, part), { recursive: true });
  for (const part of ['node_modules', 'prisma']) symlinkSync(join(packageRoot(), part), join(dir, part));
  const chunks = readdirSync(join(dir, 'dist/chunks')).map((name) => join(dir, 'dist/chunks', name));
  const chunk = chunks.find((path) => SWEEP_STEP.test(readFileSync(path, 'utf8')));
  if (!chunk) throw new Error('The sweep was not found in the build');
  writeFileSync(chunk, readFileSync(chunk, 'utf8').replace(SWEEP_STEP, ''));
  return join(dir, 'dist/sendwell.js');
}
