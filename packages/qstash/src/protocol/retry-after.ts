import { isRetryAfter } from '@sendwell/core/delivery/retry-after';
import { parseDuration, SECOND } from '@sendwell/core/time';

const NAMES = ['retry-after', 'x-ratelimit-reset', 'x-ratelimit-reset-requests', 'x-ratelimit-reset-tokens'];

/** No wait is 31 years long, so a number from here on is a Unix time. GitHub and others give their reset that way. */
const FIRST_UNIX_TIME = 1e9;

function standardForm(value: string, now: number): string | undefined {
  if (Number(value) >= FIRST_UNIX_TIME) return Math.max(0, Number(value) - now / SECOND).toFixed(3);
  if (isRetryAfter(value)) return value;
  const milliseconds = parseDuration(value);
  return milliseconds === undefined ? undefined : String(milliseconds / SECOND);
}

/**
 * The wait that a response asks for, spelled as a standard `Retry-After`. QStash also reads it from the headers of rate
 * limits, and takes durations such as `6m5s`. The first of these headers that can be read counts.
 */
export function askedWait(headers: Record<string, unknown>, now: number): string | undefined {
  return NAMES.flatMap((name) => (typeof headers[name] === 'string' && standardForm(headers[name], now)) || [])[0];
}
