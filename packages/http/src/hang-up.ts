import type { IncomingMessage } from 'node:http';
import { unavailable } from '@sendwell/core/errors';

/** Ends a read or a count that nobody waits for any more. A change that has begun does not call this. */
export function stopIfHungUp(req: IncomingMessage): void {
  if (!req.socket.writable) throw unavailable('The caller has hung up');
}
