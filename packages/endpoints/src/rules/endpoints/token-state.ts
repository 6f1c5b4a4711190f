import { MINUTE, SECOND } from '@sendwell/core/time';

/** A token is renewed in the background after this share of its life. */
const RENEW_AFTER = 0.75;
/** For a token that states no life. A refusal renews it sooner. */
const ASSUMED_LIFE_MS = 60 * MINUTE;

interface Pauses {
  first: number;
  longest: number;
}

const AFTER_FAILURE: Pauses = { first: SECOND, longest: 10 * SECOND };
/** A token that may not be replaced yet is younger than the longest, so it is unlikely to have expired. */
const BETWEEN_REPLACEMENTS: Pauses = { first: 5 * SECOND, longest: 10 * MINUTE };

/** A pause that doubles each time it is taken. */
interface Pace {
  pauseMs: number;
  until: number;
}

function slower(pace: Pace | undefined, { first, longest }: Pauses, now: number): Pace {
  const pauseMs = pace ? Math.min(pace.pauseMs * 2, longest) : first;
  return { pauseMs, until: now + pauseMs };
}

/** Says which OAuth2 token an endpoint may use, and when to ask for another. It is given the time. */
export class TokenState {
  /** How many grants in a row were of no use, because their token had run out. */
  expiredGrants = 0;
  #token: { value: string; firstLifeMs: number; renewAt: number; useUntil: number } | undefined;
  #failures: Pace | undefined;
  #mayAskAt = -Infinity;
  /** By status, so that 403s for a forbidden path do not hold up the renewal after a 401. */
  readonly #replacements = new Map<number, Pace>();

  tokenAt(now: number): string | undefined {
    return this.#token && now < this.#token.useUntil ? this.#token.value : undefined;
  }

  /** From when the token URL should be called. */
  get askAt(): number {
    return Math.max(this.#mayAskAt, this.#token ? Math.min(this.#token.renewAt, this.#token.useUntil) : -Infinity);
  }

  /** The life counts from `askedAt`, since the server may have measured it at any time after that. */
  granted(value: string, statedLifeMs: number | undefined, askedAt: number, now: number): void {
    const lifeMs = statedLifeMs ?? ASSUMED_LIFE_MS;
    const firstLifeMs = this.#token?.value === value ? this.#token.firstLifeMs : lifeMs;
    // Some servers repeat one token with what is left of its life, rounded to seconds either way.
    const rounding = lifeMs < firstLifeMs ? SECOND : Math.min(SECOND, lifeMs / 2);
    const useUntil = askedAt + lifeMs - Math.max(lifeMs / 10, rounding);
    this.#token = { value, firstLifeMs, renewAt: askedAt + lifeMs * RENEW_AFTER, useUntil };
    this.#failures = undefined;
    this.expiredGrants = now < useUntil ? 0 : this.expiredGrants + 1;
    // The next token comes within a second or two. A server that goes on like this is asked less and less often.
    this.#mayAskAt = now + Math.min(Math.ceil(this.expiredGrants / 3) * SECOND, AFTER_FAILURE.longest);
  }

  /** The token URL gave no token. */
  failed(now: number, retryAfterMs = 0): void {
    this.#failures = slower(this.#failures, AFTER_FAILURE, now);
    this.#mayAskAt = Math.max(this.#failures.until, now + retryAfterMs);
  }

  /** The API answered this token with 401 or 403. Returns whether to send the request again with the next token. */
  refused(value: string, status: number, now: number): boolean {
    if (this.tokenAt(now) !== value) return true;
    const pace = this.#replacements.get(status);
    if (pace && now < pace.until) return false;
    this.#replacements.set(status, slower(pace, BETWEEN_REPLACEMENTS, now));
    this.#token!.useUntil = -Infinity;
    return true;
  }

  /** A new token cured a refusal, or may do so now, so the next refusal need not wait. */
  resetReplacements(): void {
    this.#replacements.clear();
  }
}
