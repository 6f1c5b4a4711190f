import { unescape } from 'node:querystring';
import { headerBytes } from '@sendwell/core/delivery/headers';
import type { RequestHandler } from 'express';

const AS_HEADER = /^(qstash_token|upstash-[^=]*)(?:=(.*))?$/i;

/**
 * A provider of webhooks can be given only a URL, so QStash takes the token and options from the query too. They become
 * headers here, before anything else sees the URL. The rest of the query stays as it was written, and a real header wins.
 */
export const queryToHeaders: RequestHandler = (req, _res, next) => {
  const start = req.url.indexOf('?');
  // The URL of a workflow's webhook passes its whole query on.
  if (start === -1 || /^\/v2\/workflows\/hooks\//i.test(req.url)) return next();
  const rest = req.url
    .slice(start + 1)
    .split('&')
    .filter((pair) => {
      const [, given, text = ''] = AS_HEADER.exec(pair) ?? [];
      if (!given) return true;
      const isToken = given.toLowerCase() === 'qstash_token';
      // A token may be base64, whose plus signs are seldom escaped.
      const [name, value] = isToken
        ? ['authorization', `Bearer ${unescape(text)}`]
        : [unescape(given), headerBytes(unescape(text.replaceAll('+', ' ')))];
      req.headers[name.toLowerCase()] ??= value;
      req.rawHeaders.unshift(name, value);
      return false;
    });
  req.originalUrl = req.url = req.url.slice(0, start) + (rest.length > 0 ? `?${rest.join('&')}` : '');
  next();
};
