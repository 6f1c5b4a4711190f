import { unescape } from 'node:querystring';
import { z } from 'zod';
import type { DeliverySpec } from '../delivery/factory.ts';
import { findHeader, headerProblems, spellingsOf } from '../delivery/headers.ts';
import { METHODS, takesBody } from '../delivery/model.ts';
import * as field from '../fields.ts';
import { guardedUrl } from '../guard.ts';
import { collecting } from '../problems.ts';
import { validate } from '../validate.ts';
import { contentType } from './input.ts';
import { readTiming, type SpecContext } from './spec.ts';

const FORWARD = 'sendwell-forward-';

export const quickSendHeaders = z.strictObject({
  'sendwell-method': field.word(METHODS).optional(),
  'sendwell-delay': field.duration.optional(),
  'sendwell-scheduled-at': field.instant.optional(),
  'sendwell-max-attempts': field.integerText(1, 50).optional(),
  'sendwell-timeout': field.duration
    .refine((ms) => ms >= 1000 && ms <= 900_000 && ms % 1000 === 0, 'Must be 1 to 900 whole seconds')
    .optional(),
  'sendwell-queue': field.queueName.optional(),
  'content-type': contentType.optional(),
});

/** A proxy in front of the api may have merged the two slashes of the destination's scheme. */
export const destinationInPath = (rest: string) => rest.replace(/^(https?):\/(?!\/)/i, '$1://');

/** A generated client percent-encodes a parameter of the path. The scheme shows whether it has. */
function decoded(rest: string): string {
  return /^https?(%3A|:%2F)/i.test(rest) ? rest.replace(/^[^?]*/, (path) => unescape(path)) : rest;
}

/** `headers` and `rawHeaders` are as Node gives them. Only the second has the caller's spelling. */
export function quickSendSpec(
  destination: string,
  { headers, rawHeaders }: { headers: Record<string, unknown>; rawHeaders: string[] },
  body: Buffer,
  context: SpecContext,
): DeliverySpec {
  const given: Record<string, unknown> = {};
  let forwarded: Record<string, string> | undefined;
  let spellings: Map<string, string> | undefined;
  for (const name in headers) {
    if (name.startsWith(FORWARD)) {
      spellings ??= spellingsOf(rawHeaders);
      forwarded = { ...forwarded, [spellings.get(name)!.slice(FORWARD.length)]: String(headers[name]) };
    } else if (name.startsWith('sendwell-') || name === 'content-type') given[name] = headers[name];
  }
  const options = validate(quickSendHeaders, given);
  const method = options['sendwell-method'];
  return collecting((report) => {
    for (const [name, problem] of forwarded ? headerProblems(forwarded) : []) {
      report(FORWARD + (name?.toLowerCase() ?? '*'), problem);
    }
    if (!takesBody(method) && body.length > 0) report('body', `A ${method} request takes no body`);
    const timing = { delay: options['sendwell-delay'], scheduled_at: options['sendwell-scheduled-at'] };
    const reportHeader = (name: string, problem: string) => report(`sendwell-${name.replace('_', '-')}`, problem);
    const { scheduled_at, scheduled_as } = readTiming(timing, context, reportHeader);
    return {
      kind: 'request',
      url: guardedUrl(context.guard, destinationInPath(decoded(destination)), 'url'),
      method,
      headers: forwarded,
      body,
      content_type: (forwarded && findHeader(forwarded, 'content-type')?.[1]) ?? options['content-type'],
      queue: options['sendwell-queue'],
      max_attempts: options['sendwell-max-attempts'],
      timeout_ms: options['sendwell-timeout'],
      scheduled_at,
      scheduled_as,
    };
  });
}
