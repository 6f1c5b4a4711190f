import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Fetch } from '@sendwell/sdk/exchange';

/** What the SDK needs of `fetch`, on node:http. Loading the real one takes longer than all the rest of a command. */
export const httpFetch: Fetch = async (url, { method, headers, body, signal }) => {
  const { request } = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method, headers, signal }, resolve).on('error', reject).end(body);
  });
  return {
    status: response.statusCode!,
    headers: { get: (name) => response.headers[name]?.toString() ?? null },
    text: async () => (await buffer(response)).toString(),
  };
};
