// The headers of a workflow's publish.
import { headerProblems } from '@sendwell/core/delivery/headers';
import { invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { guardedUrl } from '@sendwell/core/guard';
import type { SpecContext } from '@sendwell/core/requests/spec';
import { z } from 'zod';
import { readCall, readNotBefore } from '../../protocol/options.ts';
import type { OptionHeaders } from '../../protocol/option-headers.ts';
import type { RunHeaders, Settings, Target } from './model.ts';

export interface ReadContext extends SpecContext {
  /** Whether the caller's key may read journals. */
  mayRead: boolean;
}

export const runName = field.text(256).regex(/^[ -~\xa0-\xff]*$/, 'Must fit in a header');

// An SDK that starts a run by itself forwards every header of the request that it got. These describe that request and
// not the run, or are set anew on each delivery.
const OF_ONE_REQUEST =
  /^(content-(type|encoding)|accept-encoding|upstash-(signature|message-id|retried|label|region|workflow-(?!invoke-count).*))$/i;

function takeUserHeaders(headers: OptionHeaders, prefix: string): Record<string, string> {
  const isKept = ([name, value]: [string, string]) =>
    !OF_ONE_REQUEST.test(name) && headerProblems({ [name]: value.slice(0, 1) }).next().done;
  const kept = Object.fromEntries(Object.entries(headers.takePrefixed(`${prefix}forward-`)).filter(isKept));
  for (const [, problem] of headerProblems(kept)) throw invalid({ [`${prefix}forward-*`]: [problem] });
  return kept;
}

export function readTarget(headers: OptionHeaders, prefix: string, url: string): Target {
  const { retries, retryDelay, timeoutMs, flow } = readCall(headers, prefix);
  return { url, retries, retryDelay, timeoutMs, flow };
}

/** A sleep that the app worked out from a time in the past is over at once. */
const delay = z.preprocess((text: string) => (text.startsWith('-') ? '0' : text), field.duration);

export function readDueTime(headers: OptionHeaders, now: number): number | undefined {
  const delayMs = headers.take('upstash-delay', delay);
  return readNotBefore(headers, now) ?? (delayMs === undefined ? undefined : Math.ceil(now + delayMs));
}

/** Reads how the endpoint at `url` is to be called. The headers of a call say that under the prefix of its callback. */
export function readSettings(
  headers: OptionHeaders,
  prefix: string,
  url: string,
  { guard, mayRead }: ReadContext,
): { settings: Settings; forwarded: RunHeaders } {
  guardedUrl(guard, url, 'destination');
  const failurePrefix = `${prefix}failure-callback-`;
  const forwarded = { user: takeUserHeaders(headers, prefix), failure: takeUserHeaders(headers, failurePrefix) };
  const features = headers.take(`${prefix}feature-set`, z.string()) ?? '';
  const failureUrl = headers.take(`${prefix}failure-callback`, z.string());
  if (failureUrl !== undefined) guardedUrl(guard, failureUrl, `${prefix}failure-callback`);
  const settings = {
    ...readTarget(headers, prefix, url),
    failure: failureUrl === undefined ? undefined : readTarget(headers, failurePrefix, failureUrl),
    isFixed: features.includes('WF_TriggerOnConfig'),
    // The Python SDK announces LazyFetch and cannot do it. Only the JavaScript SDKs tell the server their version.
    canFetch: mayRead && headers.peek('upstash-workflow-sdk-version') !== undefined,
  };
  // What is left of these repeats the run's id and URL.
  headers.takePrefixed(failurePrefix);
  for (const each of new Set(['upstash-', prefix])) headers.takePrefixed(`${each}workflow-`);
  return { settings, forwarded };
}
