import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const NOT_SOURCE = new Set(['node_modules', 'test', 'dist']);

function filesUnder(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => !NOT_SOURCE.has(name))
    .toSorted()
    .flatMap((name) => filesUnder(join(path, name)));
}

/** Makes the folder `output` afresh, unless it was last made from `inputs` with the same content. */
export async function whenChanged(inputs: string[], output: string, make: () => unknown): Promise<void> {
  const hash = createHash('sha256');
  for (const file of inputs.flatMap(filesUnder)) hash.update(`\0${file}\0`).update(readFileSync(file));
  const fingerprint = hash.digest('hex');

  const stamp = join(output, '.fingerprint');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === fingerprint) return;
  rmSync(output, { recursive: true, force: true });
  await make();
  writeFileSync(stamp, fingerprint);
}
