import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { closeServer, createServer, listenOnSocket } from '@sendwell/api/server';
import express from 'express';
import { until } from '../../../test/support/until.ts';

const CALL = 'POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 0\r\n\r\n';
const LAST_RESPONSE = /^HTTP\/1.1 200 .*Connection: close/s;

const dir = mkdtempSync(join(tmpdir(), 'sendwell-server-'));
afterAll(() => rmSync(dir, { recursive: true }));

async function start(name) {
  const server = createServer(express().use((_req, res) => res.end()));
  await listenOnSocket(server, join(dir, name));
  return server;
}

test('a closing server answers the connections in its backlog', async () => {
  const server = await start('backlog');
  const sockets = Array.from({ length: 100 }, () => net.connect(server.address()));
  for (const socket of sockets) socket.write(CALL);
  const [responses] = await Promise.all([Promise.all(sockets.map(text)), closeServer(server, 20_000)]);
  for (const response of responses) expect(response).toMatch(LAST_RESPONSE);
});

test('a closing server answers one more call on an idle connection', async () => {
  const server = await start('idle');
  const socket = net.connect(server.address());
  socket.write(CALL);
  await once(socket, 'data');
  const closed = closeServer(server, 20_000);
  await until(() => !server.listening);
  socket.write(CALL);
  expect(await text(socket)).toMatch(LAST_RESPONSE);
  await closed;
});

test("a killed process's socket is replaced, but a live one or another file is not", async () => {
  const crash = `net.createServer().listen(process.argv[1], () => process.kill(process.pid, 'SIGKILL'))`;
  spawnSync(process.execPath, ['-e', crash, join(dir, 'left')]);
  expect(existsSync(join(dir, 'left'))).toBe(true);
  const server = await start('left');
  await expect(start('left')).rejects.toThrow(/^SENDWELL_SOCKET.* in use/);
  await closeServer(server, 0);

  writeFileSync(join(dir, 'file'), '');
  await expect(start('file')).rejects.toThrow('in use');
  await expect(start('no/folder')).rejects.toThrow('folder must exist');
});
