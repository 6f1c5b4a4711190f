// Installs the locked dependencies when any is missing or at another version, so that a fresh clone needs only
// `npm start` or `npm test`. Plain JavaScript, because nothing that runs TypeScript may be installed yet.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {});

const installed = packagesIn('node_modules/.package-lock.json');
const incomplete = Object.entries(packagesIn('package-lock.json')).some(
  ([path, { version, optional }]) =>
    path.includes('node_modules/') && !optional && (!installed[path] || installed[path].version !== version),
);

if (incomplete) {
  console.error('Installing dependencies...');
  // A global install from git runs this with `global` inherited, and NODE_ENV=production would omit the build tools.
  const flags = ['--no-save', '--ignore-scripts', '--include=dev', '--global=false', '--loglevel=error'];
  process.exitCode = spawnSync('npm', ['install', ...flags], { stdio: ['ignore', 2, 2] }).status ?? 1;
}
