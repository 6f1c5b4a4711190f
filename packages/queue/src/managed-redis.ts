import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';

/** Many providers route by the server name in the TLS handshake, which ioredis does not send by itself. */
export function tlsOptions(url: string): Pick<RedisOptions, 'tls'> {
  const { protocol, hostname } = new URL(url);
  const isName = !hostname.startsWith('[') && !isIP(hostname);
  return protocol === 'rediss:' && isName ? { tls: { servername: hostname } } : {};
}

/** The lowest version that BullMQ recommends. It reads the version only to choose how finely it can time a wait. */
const ASSUMED_INFO = 'redis_version:6.2.0\r\n';

/** Lets a connection work for a user who may not run INFO. A BullMQ worker would otherwise never start. */
export function withOptionalInfo<Connection extends Pick<Redis, 'info'>>(connection: Connection): Connection {
  const ask = connection.info.bind(connection);
  // BullMQ awaits the result, and ioredis's own ready check passes a callback.
  function info(callback?: (error: unknown, text?: string) => void): Promise<string> {
    const result = ask().catch((error: Error) => {
      if (error.message.startsWith('NOPERM')) return ASSUMED_INFO;
      throw error;
    });
    if (callback) result.then((text) => callback(null, text), callback);
    return result;
  }
  return Object.assign(connection, { info });
}
