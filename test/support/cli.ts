import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnSendwell } from './binary.ts';

/** Runs client commands with these settings, and keeps their files in a scratch folder. */
export function cliFor(env) {
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-cli-'));
  const started = [];

  function start(args, { input = '' } = {}) {
    const running = spawnSendwell(args, { SENDWELL_DATA_DIR: dir, ...env });
    running.child.stdin.on('error', () => {}).end(input);
    started.push(running);
    return running;
  }

  async function run(args, options) {
    const running = start(args, options);
    return { code: await running.exited, stdout: running.stdout, stderr: running.stderr };
  }

  return {
    dir,
    start,
    run,
    /** The parsed output of a command that must succeed. */
    async json(args, options) {
      const { code, stdout, stderr } = await run([...args, '--json'], options);
      if (code !== 0) throw new Error(`Exit ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    /** Writes a file, and gives its path. */
    file(name, content) {
      writeFileSync(join(dir, name), content);
      return join(dir, name);
    },
    async close() {
      await Promise.all(started.map((running) => running.stop('SIGKILL')));
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
