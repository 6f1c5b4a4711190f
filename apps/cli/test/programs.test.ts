import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { entriesOf, findProgram } from '../src/local/programs.ts';

const { PATH } = process.env;
let dir;

const program = {
  title: 'Example',
  executable: 'exampled',
  foldersUnder: () => entriesOf(join(dir, 'versions')),
  packages: { 'apt-get': 'example-deb', dnf: 'example-rpm', apk: 'example-apk', pacman: 'example', brew: 'example@2' },
};

async function install(path) {
  await mkdir(dirname(join(dir, path)), { recursive: true });
  await writeFile(join(dir, path), '');
  return join(dir, path);
}

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'sendwell-programs-'));
  process.env.PATH = join(dir, 'bin');
});

afterEach(async () => {
  process.env.PATH = PATH;
  await rm(dir, { recursive: true });
});

test('takes the one on the PATH, and otherwise the highest version installed', async () => {
  await install('versions/9.6/exampled');
  const newest = await install('versions/15/exampled');
  expect((await findProgram(program)).path).toBe(newest);
  const onPath = await install('bin/exampled');
  expect((await findProgram(program)).path).toBe(onPath);
});

test.each([
  ['dnf', 'sudo dnf install example-rpm'],
  ['apk', 'sudo apk add example-apk'],
  ['brew', 'brew install example@2'],
])('names the install command of a system with %s', async (manager, command) => {
  await install(`bin/${manager}`);
  await expect(findProgram(program)).rejects.toThrow(`Example is not installed. Install it with: ${command}`);
});
