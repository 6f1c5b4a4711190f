import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '@sendwell/cli/local/free-port';
import { makeCertificate } from './tls.ts';
import { until } from './until.ts';

/** Runs a server in a new folder, on a free loopback port. `filesFor(dir, port)` gives its files by name. */
async function startServer(program, args, filesFor) {
  const dir = mkdtempSync(join(tmpdir(), `sendwell-${program}-`));
  // Under root, the server gives up its rights.
  chmodSync(dir, 0o755);
  const port = await freePort();
  for (const [name, text] of Object.entries(filesFor(dir, port))) writeFileSync(join(dir, name), text);
  const child = spawn(program, args(dir), { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'close');
  let output = '';
  child.stderr.on('data', (text) => (output += text));
  await until(async () => {
    const socket = net.connect(port, '127.0.0.1');
    await once(socket, 'connect').catch(() => Promise.reject(new Error(`${program} did not start: ${output}`)));
    return socket.destroy();
  });
  async function close() {
    child.kill('SIGTERM');
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }
  return { dir, port, args: args(dir), close };
}

const isRoot = process.getuid() === 0;

/** PgBouncer in front of the database at `url`, with these settings. Its own `url` leads through it. */
export async function startPgBouncer(url, settings) {
  const { hostname, port, username, password } = new URL(url);
  const server = await startServer(
    'pgbouncer',
    (dir) => [...(isRoot ? ['--user=nobody'] : []), join(dir, 'pgbouncer.ini')],
    (dir, listen_port) => ({
      users: `"${username}" "${password}"\n`,
      'pgbouncer.ini': [
        `[databases]\n* = host=${hostname} port=${port}\n[pgbouncer]`,
        ...Object.entries({
          listen_addr: '127.0.0.1',
          listen_port,
          unix_socket_dir: '',
          auth_type: 'scram-sha-256',
          auth_file: join(dir, 'users'),
          ...settings,
        }).map(([name, value]) => `${name} = ${value}`),
      ].join('\n'),
    }),
  );
  return { ...server, url: Object.assign(new URL(url), { port: server.port }).href };
}

/** nginx with the example's file, in which only addresses and paths are changed. `ca` is its certificate. */
export async function startNginx(upstreams) {
  const { key, cert } = await makeCertificate();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const server = await startServer(
    'nginx',
    (dir) => ['-e', 'stderr', '-c', join(dir, 'nginx.conf')],
    (dir, port) => {
      const rest = [...upstreams];
      return {
        'privkey.pem': key,
        'fullchain.pem': cert,
        'sendwell.conf': readFileSync('examples/nginx.conf', 'utf8')
          .replaceAll(/(?<=^ +server )\S+/gm, () => rest.shift())
          .replaceAll('listen 443', `listen 127.0.0.1:${port}`)
          .replaceAll(/\/etc\/sendwell\/tls|\/var\/log\/nginx/g, dir),
        'nginx.conf': `daemon off; pid ${dir}/pid; worker_processes 2; events { worker_connections 4096; }
          http { ${temporary.map((name) => `${name}_temp_path ${dir}/${name};`).join(' ')} include ${dir}/sendwell.conf; }`,
      };
    },
  );
  return { ...server, ca: cert, url: `https://127.0.0.1:${server.port}` };
}
