import { DestinationGuard } from '@sendwell/core/guard';
import { HttpSender } from '@sendwell/deliverer/execute/http/sender';

/** A sender that may reach loopback, without a database. It sends a GET unless `fields` says otherwise. */
export function useSender(allowed = []) {
  const sender = new HttpSender(new DestinationGuard(['127.0.0.0/8', '::1', ...allowed]), 100);
  afterAll(() => sender.abort());
  const defaults = { method: 'GET', headers: {}, body: Buffer.alloc(0), timeoutMs: 15_000, keepBytes: () => 1024 };
  return (url, fields = {}) => sender.send({ ...defaults, url: new URL(url).href, ...fields });
}
