import { forbidden } from '@sendwell/core/errors';
import type { Request, RequestHandler, Response } from 'express';

const CONSOLE_POLICY = {
  'default-src': "'none'",
  'script-src': "'self'",
  'style-src': "'self'",
  'img-src': "'self' data:",
  'connect-src': "'self'",
  'base-uri': "'none'",
  'form-action': "'none'",
  'frame-ancestors': "'none'",
};

export function setContentPolicy(res: Response, changes: Record<string, string> = {}): void {
  const directives = Object.entries({ ...CONSOLE_POLICY, ...changes });
  res.set('Content-Security-Policy', directives.map((directive) => directive.join(' ')).join('; '));
}

export const safeHeaders: RequestHandler = (_req, res, next) => {
  setContentPolicy(res);
  res.set({
    'Cache-Control': 'no-store',
    'Cross-Origin-Resource-Policy': 'same-origin',
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
  });
  next();
};

export const isRead = (req: Request) => req.method === 'GET' || req.method === 'HEAD';

export const wantsPage = (req: Request) => isRead(req) && (req.get('Accept') ?? '').includes('text/html');

// Browsers send Sec-Fetch-Site over TLS and to loopback, and Origin with every write. A call with neither did not come from a page.
function isFromElsewhere(req: Request): boolean {
  const [site, origin] = [req.get('Sec-Fetch-Site'), req.get('Origin')];
  if (site !== undefined) return site !== 'same-origin';
  return origin !== undefined && URL.parse(origin)?.host !== (req.get('X-Forwarded-Host') ?? req.get('Host'));
}

/** SameSite is not enough: another port or subdomain of the same site would still be sent the cookie. */
export const refuseCrossSiteWrites: RequestHandler = (req, _res, next) => {
  if (!isRead(req) && isFromElsewhere(req)) throw forbidden('A page of another origin may not change anything here');
  next();
};
