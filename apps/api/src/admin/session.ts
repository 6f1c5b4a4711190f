import { createHmac } from 'node:crypto';
import type { Project } from '@sendwell/core/projects/project';
import { HOUR } from '@sendwell/core/time';
import { sameSecret } from '@sendwell/core/signing';
import { adminCaller, type Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import type { CookieOptions, Request, Response } from 'express';

const LIFE_MS = 12 * HOUR;

/** Whoever is logged in: a key with its project, or the admin, who has none. */
export type Visitor = Caller<Project | undefined>;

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

/**
 * The login cookie holds an expiry and, for a login with an API key, that key's id. It is signed with the admin token, so
 * every api process can check it, and a new token ends all logins. The key is looked up at each call, so revoking it
 * ends its logins.
 */
export function sessions({ settings: { adminToken }, store, projectKeys }: ApiContext) {
  // Browsers share cookies between the ports of a host, where several installations may run.
  const name = `sendwell_${store.installationId}`;
  const pattern = new RegExp(`(?:^|;) *${name}=(((\\d{1,16})(?:\\.(key_\\w+))?)\\.[\\w-]+)`);
  const signed = (token: string, claims: string) =>
    `${claims}.${createHmac('sha256', token).update(`login ${name} ${claims}`).digest('base64url')}`;

  return {
    async visitorOf(req: Request): Promise<Visitor | undefined> {
      const [, value, claims, expiry, keyId] = pattern.exec(req.headers.cookie ?? '') ?? [];
      if (!adminToken || !value) return undefined;
      if (Number(expiry) <= store.clock.now() || !sameSecret(value, signed(adminToken, claims!))) return undefined;
      return keyId ? projectKeys.findById(keyId) : adminCaller(undefined);
    },
    logIn(req: Request, res: Response, { actor }: Visitor): void {
      const expiry = Math.floor(store.clock.now() + LIFE_MS);
      const claims = actor.type === 'admin' ? `${expiry}` : `${expiry}.${actor.id}`;
      res.cookie(name, signed(adminToken!, claims), { ...cookieOptions(req), maxAge: LIFE_MS });
    },
    logOut: (req: Request, res: Response) => void res.clearCookie(name, cookieOptions(req)),
  };
}
