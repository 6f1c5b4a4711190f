import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

const UNIT = resolve('examples/sendwell@.service');

test('systemd finds nothing wrong with the example unit', () => {
  const { status, stdout, stderr } = spawnSync('systemd-analyze', ['verify', '--man=no', UNIT], { encoding: 'utf8' });
  // It also reports on the units that this machine has installed.
  const complaints = (stdout + stderr).split('\n').filter((line) => line.includes('sendwell'));
  expect({ status, complaints }).toEqual({ status: 0, complaints: [] });
});

test('the nginx example names the sockets of the first two instances', () => {
  const [, socket] = /SENDWELL_SOCKET=(\S+)/.exec(readFileSync(UNIT, 'utf8'));
  for (const instance of ['1', '2'])
    expect(readFileSync('examples/nginx.conf', 'utf8')).toContain(`server unix:${socket.replace('%i', instance)} `);
});
