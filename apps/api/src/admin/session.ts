import { createHmac } from 'node:crypto';
import { HOUR } from '@sendwell/core/time';
import type { CookieOptions, Request, Response } from 'express';
import { sameSecret } from '../auth/bearer.ts';
import type { ApiContext } from '../context.ts';

const LIFE_MS = 12 * HOUR;

// Either header can only make the cookie stricter, so neither needs to be trusted.
const isBehindTls = (req: Request) =>
  req.secure || ['X-Forwarded-Proto', 'Origin'].some((name) => /^https\b/i.test(req.get(name) ?? ''));

const cookieOptions = (req: Request): CookieOptions => ({
  path: '/admin',
  httpOnly: true,
  // Lax, so that a link in an alert opens the page. Nothing changes on a GET.
  sameSite: 'lax',
  secure: isBehindTls(req),
});

/** A login is its expiry, signed with the admin token: every api process can check it, and a new token ends them all. */
export function sessions({ settings: { adminToken }, store }: ApiContext) {
  // Browsers share cookies between the ports of a host, where several installations may run.
  const name = `sendwell_${store.installationId}`;
  const pattern = new RegExp(`(?:^|;) *${name}=((\\d{1,16})\\.[\\w-]+)`);
  const signed = (token: string, expiry: number) =>
    `${expiry}.${createHmac('sha256', token).update(`login ${name} ${expiry}`).digest('base64url')}`;

  return {
    isLoggedIn(req: Request): boolean {
      const [, value, expiry] = pattern.exec(req.headers.cookie ?? '') ?? [];
      if (!adminToken || !value) return false;
      return Number(expiry) > store.clock.now() && sameSecret(value, signed(adminToken, Number(expiry)));
    },
    logIn(req: Request, res: Response): void {
      const expiry = Math.floor(store.clock.now() + LIFE_MS);
      res.cookie(name, signed(adminToken!, expiry), { ...cookieOptions(req), maxAge: LIFE_MS });
    },
    logOut: (req: Request, res: Response) => void res.clearCookie(name, cookieOptions(req)),
  };
}
