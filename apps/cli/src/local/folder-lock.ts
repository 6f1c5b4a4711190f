import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';

/** Relative, because a socket's path may be only about 100 bytes long. */
const SOCKET = 'dev.sock';

async function isAnswered(): Promise<boolean> {
  const socket = connect(SOCKET);
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/**
 * Makes `dir` the working folder, and holds it against other processes. The lock is a listening socket: unlike a
 * process id in a file, it cannot seem alive after its holder was killed. A folder that is held fails with EADDRINUSE.
 */
export async function enterFolder(dir: string): Promise<{ close(): Promise<void> }> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  process.chdir(dir);
  if (!(await isAnswered())) await rm(SOCKET, { force: true });
  const server = createServer((socket) => socket.destroy()).listen(SOCKET);
  await once(server, 'listening');
  return {
    async close() {
      await once(server.close(), 'close');
    },
  };
}
