import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { isAddressInUse } from '../local/free-port.ts';
import type { Service } from './until-signal.ts';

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
 * process id in a file, it cannot seem alive after its holder was killed.
 */
export async function enterDataFolder(dir: string): Promise<Service> {
  try {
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
  } catch (error) {
    const problem = isAddressInUse(error)
      ? `Another "sendwell dev" is using ${dir}. Stop it, or set`
      : `Cannot keep data in ${dir} (${(error as NodeJS.ErrnoException).code}). Set`;
    throw new Error(`${problem} SENDWELL_DATA_DIR to another folder.`, { cause: error });
  }
}
