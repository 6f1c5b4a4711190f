import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);
const STEP_TIMEOUT_MS = 300_000;

/**
 * Unpacks Debian packages, and the dependencies that the system lacks, into `target`. apt verifies them against the
 * system's own sources and keys but works in private folders, so this needs no root and installs nothing.
 */
export async function unpackSystemPackages(names: string[], target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const work = await mkdtemp(`${target}-`);
  try {
    const [lists, archives, root] = [join(work, 'lists'), join(work, 'archives'), join(work, 'root')];
    for (const folder of [lists, archives]) await mkdir(join(folder, 'partial'), { recursive: true });
    const options = [`Dir::State::Lists=${lists}`, `Dir::Cache=${work}`, `Dir::Cache::Archives=${archives}`];
    const flags = [...options, 'Debug::NoLocking=true', 'Acquire::Languages=none'].flatMap((option) => ['-o', option]);
    const apt = (...args: string[]) =>
      run('apt-get', ['-qq', ...flags, ...args], { cwd: archives, timeout: STEP_TIMEOUT_MS });

    await apt('update');
    await apt('install', '--download-only', '--reinstall', '--no-install-recommends', ...names);
    for (const file of await readdir(archives)) {
      if (file.endsWith('.deb')) await run('dpkg-deb', ['--extract', join(archives, file), root]);
    }
    await chmod(dirname(target), 0o755);
    await rename(root, target);
  } catch (error) {
    // Another process may have finished the same fetch first.
    if (!existsSync(target)) throw error;
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
