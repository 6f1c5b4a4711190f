import { MAX_URL_BYTES } from '../guard.ts';

const MAX_DECODINGS = 3;

/** A server, or a proxy before it, may decode these before it resolves the path. */
const decodeSeparators = (path: string) =>
  path.replace(/%(25|2e|2f|3b|5c)/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));

function climbs(path: string): boolean {
  for (let times = 0; times < MAX_DECODINGS; times++) path = decodeSeparators(path);
  // Java servers ignore what follows a semicolon in a segment.
  return path.split(/[/\\]/).some((segment) => /^\.\. *(;|$)/.test(segment));
}

/** Why this cannot be appended to an endpoint's URL, if it cannot. */
export function pathProblem(path: string): string | undefined {
  if (Buffer.byteLength(path) > MAX_URL_BYTES) return 'At most 8 KB';
  if (/[\p{Cc}\p{Surrogate}]/u.test(path)) return 'Must not hold control characters';
  if (path.includes('#')) return 'Must not hold a fragment: write # as %23';
  const [pathname = ''] = path.split('?');
  if (/^([a-z][a-z\d+.-]*:)?[/\\]{2}/i.test(pathname)) return 'Must be a path such as /orders/42, and not a full URL';
  if (pathname.includes('\\')) return 'Must not hold a backslash: write it as %5C';
  return climbs(pathname) ? "Must not climb above the endpoint's path with .." : undefined;
}

/** An endpoint's URL with a path that has passed `pathProblem`. If both have a query, the path's follows the URL's. */
export function joinPath(base: string, path: string | null | undefined): string {
  if (!path) return base;
  const url = new URL(base);
  const [, pathname, query] = /^([^?]*)\??(.*)$/s.exec(path)!;
  if (pathname) url.pathname = `${url.pathname.replace(/\/$/, '')}/${pathname.replace(/^\//, '')}`;
  if (query) url.search = url.search ? `${url.search}&${query}` : `?${query}`;
  return url.href;
}
