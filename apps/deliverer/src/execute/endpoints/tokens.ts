import { hash } from 'node:crypto';
import { MINUTE, SECOND } from '@sendwell/core/time';
import { LRUCache } from 'lru-cache';
import type { Failure } from '../http/exchange.ts';
import type { Sender } from '../http/sender.ts';
import type { OpenEndpoint } from './cache.ts';
import type { Profiles } from './profiles.ts';
import { type AuthStyle, type Grant, requestToken } from './token-request.ts';

/** A token is renewed in the background after the first share of its life, and is no longer used after the second. */
const RENEW_AFTER = 0.75;
const USE_UNTIL = 0.9;
/** For a token that states no lifetime. A 401 renews it sooner. */
const ASSUMED_LIFETIME_MS = 60 * MINUTE;
/** The wait after a failed call for a token doubles from the first to the last. */
const FIRST_PAUSE_MS = SECOND;
const LONGEST_PAUSE_MS = 10 * SECOND;

export type TokenResult = { token: string; failure?: undefined } | { failure: Failure };

interface Session {
  /** A digest of the settings that the token was asked for with. */
  settings: string;
  revision: number;
  /** Set once a style has worked. */
  style?: AuthStyle;
  current?: { token: string; renewAt: number; useUntil: number };
  renewal?: Promise<TokenResult>;
  failed?: { failure: Failure; pauseMs: number; until: number };
}

/** Keeps one OAuth2 token for each endpoint, in memory only. At most one call for a token is under way for each. */
export class Tokens {
  readonly #sessions = new LRUCache<string, Session>({ max: 20_000 });
  readonly #sender: Sender;
  readonly #profiles: Profiles;
  readonly #onResult: (endpoint: OpenEndpoint, error: string | null) => Promise<void>;

  /** `onResult` is told why a call for a token failed, or null. It must not reject. */
  constructor(
    sender: Sender,
    profiles: Profiles,
    onResult: (endpoint: OpenEndpoint, error: string | null) => Promise<void>,
  ) {
    this.#sender = sender;
    this.#profiles = profiles;
    this.#onResult = onResult;
  }

  /** A token for the endpoint, other than the one that it has just `rejected`. It never rejects. */
  async get(endpoint: OpenEndpoint, rejected?: string): Promise<TokenResult> {
    const session = this.#sessionOf(endpoint);
    const now = performance.now();
    if (session.current && (session.current.token === rejected || now >= session.current.useUntil))
      session.current = undefined;
    const { current, failed } = session;
    const mayAsk = !failed || now >= failed.until;
    if (mayAsk && (!current || now >= current.renewAt))
      session.renewal ??= this.#renew(endpoint, session).finally(() => (session.renewal = undefined));
    return current ?? session.renewal ?? failed!;
  }

  #sessionOf({ id, revision, credentials: { auth, tls } }: OpenEndpoint): Session {
    const known = this.#sessions.get(id);
    if (known?.revision === revision) return known;
    const settings = hash('sha256', JSON.stringify([auth, tls]));
    if (known?.settings === settings) return Object.assign(known, { revision: Math.max(revision, known.revision) });
    const session = { settings, revision };
    // An attempt that began before a change must not displace the session of those that began after it.
    if (!known || known.revision < revision) this.#sessions.set(id, session);
    return session;
  }

  async #renew(endpoint: OpenEndpoint, session: Session): Promise<TokenResult> {
    const askedAt = performance.now();
    const grant = await this.#ask(endpoint, session);
    if (grant.failure) {
      const pauseMs = Math.min(session.failed ? session.failed.pauseMs * 2 : FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
      session.failed = { failure: grant.failure, pauseMs, until: performance.now() + pauseMs };
      if (grant.failure.type === 'no-token') await this.#onResult(endpoint, grant.failure.message);
      return grant;
    }
    const { token, lifetimeMs = ASSUMED_LIFETIME_MS } = grant;
    session.failed = undefined;
    session.current = {
      token,
      renewAt: askedAt + lifetimeMs * RENEW_AFTER,
      useUntil: askedAt + lifetimeMs * USE_UNTIL,
    };
    void this.#onResult(endpoint, null);
    return grant;
  }

  async #ask(endpoint: OpenEndpoint, session: Session): Promise<Grant> {
    const profile = this.#profiles.forToken(endpoint);
    const ask = async (style: AuthStyle) => {
      const grant = await requestToken(this.#sender, endpoint.credentials.auth!, style, profile);
      if (!grant.failure) session.style = style;
      return grant;
    };
    const first = await ask(session.style ?? 'header');
    if (!first.isRefused || session.style) return first;
    const second = await ask('body');
    return second.failure ? first : second;
  }
}
