import { unescape } from 'node:querystring';
import { z } from 'zod';

export interface ProxySettings {
  host: string;
  port: number;
  /** The value of `Proxy-Authorization`, if the URL holds credentials. */
  authorization: string | undefined;
}

const FORM = 'must look like http://host:port or http://user:password@host:port, with the password percent-encoded';

/** The message never repeats the text, since it may hold a password. */
export const proxyUrl = z.string().transform((text, context): ProxySettings => {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol !== 'http:' || url.pathname !== '/' || url.search || url.hash) {
    context.addIssue(FORM);
    return z.NEVER;
  }
  const credentials = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`).toString('base64');
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || 80),
    authorization: url.username || url.password ? `Basic ${credentials}` : undefined,
  };
});
