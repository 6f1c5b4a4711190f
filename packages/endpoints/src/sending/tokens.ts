import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Exchange, Failure, Outgoing, Response, Sender } from '@sendwell/core/delivery/exchange';
import { findHeader } from '@sendwell/core/delivery/headers';
import { isRetryAfter } from '@sendwell/core/delivery/retry-after';
import { MAX_HOLD_MS } from '@sendwell/core/queues/fetch';
import { LRUCache } from 'lru-cache';
import { TokenState } from '../rules/endpoints/token-state.ts';
import type { OAuth2 } from '../rules/endpoints/model.ts';
import type { OpenEndpoint } from './cache.ts';
import type { Profiles } from './profiles.ts';
import { type AuthStyle, noToken, requestToken } from './token-request.ts';

/** An attempt waits through this many grants of a token that has run out. More are a fault of the server. */
const EXPIRED_GRANTS_AWAITED = 3;

/** Is told why a call for a token failed, or null. It gives for how many ms they have been failing, and never rejects. */
type OnResult = (endpoint: OpenEndpoint, error: string | null) => Promise<number>;

interface Session {
  /** A digest of the settings that the token was asked for with. */
  settings: string;
  revision: number;
  state: TokenState;
  /** Set once a style has worked. */
  style?: AuthStyle;
  renewal?: Promise<void>;
  /** Why the latest call gave no token. */
  failure?: Failure;
}

/** Some APIs answer an expired token with 403. One with `Retry-After` is a rate limit. */
const refusesToken = ({ status, headers }: Response) =>
  status === 401 || (status === 403 && !isRetryAfter(headers['retry-after']));

/** Keeps one OAuth2 token for each endpoint, in memory only. At most one call for a token is under way for each. */
export class Tokens {
  readonly #sessions = new LRUCache<string, Session>({ max: 20_000 });
  readonly #profiles: Profiles;
  readonly #onResult: OnResult;

  constructor(profiles: Profiles, onResult: OnResult) {
    this.#profiles = profiles;
    this.#onResult = onResult;
  }

  /** Sends with the endpoint's token. If that is refused, it may send once more with a new one. */
  async send(sender: Sender, endpoint: OpenEndpoint, outgoing: Outgoing, isSecondTry = false): Promise<Exchange> {
    const session = this.#sessionOf(endpoint);
    const token = await this.#tokenFor(sender, endpoint, session);
    if (typeof token !== 'string') return { failure: token };
    const [name = 'Authorization'] = findHeader(outgoing.headers, 'authorization') ?? [];
    outgoing.headers[name] = `Bearer ${token}`;
    const exchange = await sender.send(outgoing);
    const { response } = exchange;
    if (!response) return exchange;
    if (isSecondTry) {
      if (response.status < 300) session.state.resetReplacements();
    } else if (refusesToken(response) && session.state.refused(token, response.status, performance.now()))
      return this.send(sender, endpoint, outgoing, true);
    return exchange;
  }

  async #tokenFor(sender: Sender, endpoint: OpenEndpoint, session: Session): Promise<string | Failure> {
    const { state } = session;
    for (;;) {
      const now = performance.now();
      if (now >= state.askAt)
        session.renewal ??= this.#renew(sender, endpoint, session).finally(() => (session.renewal = undefined));
      const token = state.tokenAt(now);
      if (token) return token;
      if (session.renewal || !session.failure) await (session.renewal ?? sleep(state.askAt - now));
      if (session.failure) return session.failure;
    }
  }

  #sessionOf({ id, revision, credentials: { auth, tls } }: OpenEndpoint): Session {
    const known = this.#sessions.get(id);
    if (known?.revision === revision) return known;
    const settings = hash('sha256', JSON.stringify([auth, tls]));
    if (known?.settings === settings) {
      // Whoever changes or resumes an endpoint may have put the other side right too.
      if (known.revision < revision) known.state.resetReplacements();
      return Object.assign(known, { revision: Math.max(revision, known.revision) });
    }
    const session = { settings, revision, state: new TokenState() };
    // An attempt that began before a change must not displace the session of those that began after it.
    if (!known || known.revision < revision) this.#sessions.set(id, session);
    return session;
  }

  async #renew(sender: Sender, endpoint: OpenEndpoint, session: Session): Promise<void> {
    const { state } = session;
    const profile = this.#profiles.forToken(endpoint);
    const askedAt = performance.now();
    const grant = await requestToken(sender, endpoint.credentials.auth as OAuth2, session.style, profile);
    if (grant.failure) {
      state.failed(performance.now(), grant.retryAfterMs);
      return this.#fail(endpoint, session, grant.failure);
    }
    state.granted(grant.token, grant.lifeMs, askedAt, performance.now());
    session.style = grant.style;
    if (state.expiredGrants > EXPIRED_GRANTS_AWAITED)
      return this.#fail(endpoint, session, noToken('The token URL gives only tokens whose expires_in has run out'));
    session.failure = undefined;
    void this.#onResult(endpoint, null);
  }

  /** Work waits for a token as long as it is held for a dead host. From then on, the endpoint counts as one. */
  async #fail(endpoint: OpenEndpoint, session: Session, failure: Failure): Promise<void> {
    const failingMs = failure.type === 'no-token' ? await this.#onResult(endpoint, failure.message) : 0;
    session.failure = failingMs < MAX_HOLD_MS ? failure : { ...failure, type: 'unreachable' };
  }
}
