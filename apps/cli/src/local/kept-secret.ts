import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';

const randomToken = () => randomBytes(24).toString('hex');

/** The secret kept in `file`, which is generated on first use and readable by its owner alone. */
export async function keptSecret(file: string, generate: () => string = randomToken): Promise<string> {
  if (!existsSync(file)) {
    // Renamed into place, so that a crash cannot leave half a secret.
    await writeFile(`${file}.new`, `${generate()}\n`, { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  }
  return (await readFile(file, 'utf8')).trim();
}
