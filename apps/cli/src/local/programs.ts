import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cacheFolder } from './folders.ts';
import { unpackSystemPackages } from './system-packages.ts';

export interface Program {
  title: string;
  executable: string;
  /** Folders off the PATH where an installation under `root` keeps the executable, best first. */
  foldersUnder?: (root: string) => string[];
  /** What to ask each package manager for. */
  packages: { 'apt-get': string; dnf: string; apk: string; pacman: string; brew: string };
}

export interface FoundProgram {
  path: string;
  /** The whole environment to run it in: none of our own settings, which hold secrets. */
  env: NodeJS.ProcessEnv;
}

const INSTALL_COMMANDS = [
  ['apt-get', 'sudo apt-get install'],
  ['dnf', 'sudo dnf install'],
  ['apk', 'sudo apk add'],
  ['pacman', 'sudo pacman -S'],
  ['brew', 'brew install'],
] as const;

/** The entries of a folder, the highest version first. */
export function entriesOf(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(folder, name));
}

const firstIn = (folders: string[], executable: string) =>
  folders.map((folder) => join(folder, executable)).find((path) => existsSync(path));

/** The executable of that name which was installed together with `program`. */
export const siblingOf = (program: FoundProgram, name: string) => join(dirname(realpathSync(program.path)), name);

/** Finds an installed server, else fetches it from the system's packages, else says how to install it. */
export async function findProgram(program: Program, onProgress?: (line: string) => void): Promise<FoundProgram> {
  const { title, executable, foldersUnder = () => [], packages } = program;
  const { PATH = '', LD_LIBRARY_PATH } = process.env;
  const onPath = PATH.split(delimiter).filter(Boolean);
  const env = { PATH, LD_LIBRARY_PATH, LC_ALL: 'C' };

  const installed = firstIn([...onPath, ...foldersUnder('/')], executable);
  if (installed) return { path: installed, env };

  const [manager, command] = INSTALL_COMMANDS.find(([name]) => firstIn(onPath, name)) ?? INSTALL_COMMANDS[4];
  const missing = (why: string) => new Error(`${title} ${why}. Install it with: ${command} ${packages[manager]}`);
  const root = join(cacheFolder(process.env), executable);
  if (!existsSync(root)) {
    if (manager !== 'apt-get') throw missing('is not installed');
    onProgress?.(`${title} is not installed. Fetching it from the system's packages into ${root}...`);
    await unpackSystemPackages(packages[manager].split(' '), root).catch((error: Error) => {
      throw missing(`is not installed, and fetching it failed (${error.message.trim().split('\n').at(-1)})`);
    });
  }
  const path = firstIn([...foldersUnder(root), join(root, 'usr/bin')], executable);
  if (!path) throw missing(`is missing from ${root}`);
  const libraries = ['usr/lib', 'lib']
    .flatMap((lib) => entriesOf(join(root, lib)))
    .filter((lib) => /-linux-\w+$/.test(lib));
  return { path, env: { ...env, LD_LIBRARY_PATH: libraries.join(delimiter) } };
}
