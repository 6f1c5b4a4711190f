// The console describes a publish as one flat object: `destination`, `body` or `body_base64`, and each option
// under its header's name.
import { isUtf8 } from 'node:buffer';
import { decodeBase64 } from '@sendwell/core/bytes';
import { findHeader, headerBytes, headerText } from '@sendwell/core/delivery/headers';
import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { isSameOrigin } from '@sendwell/core/delivery/stored-credentials';
import { invalid } from '@sendwell/core/errors';
import { RawJson } from '@sendwell/core/json';
import { z } from 'zod';
import type { Flow } from '../../protocol/flow.ts';
import type { Publish } from '../../protocol/message.ts';
import { type CallOptions, readCall } from '../../protocol/options.ts';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import type { Redaction } from '../../protocol/redaction.ts';
import { messageOf, type MessageTemplate } from '../../protocol/schedule.ts';

const fieldName = z
  .string()
  .refine(
    (name) => ['destination', 'body', 'body_base64', 'content-type'].includes(name) || /^upstash-/i.test(name),
    'The name of an option must begin with Upstash-',
  );

/** The API's parser leaves a `body` as it was written. */
const parsed = (value: unknown): unknown => (value instanceof RawJson ? JSON.parse(value.toString()) : value);

/** Null removes a field. */
export const form = z.record(fieldName, z.preprocess(parsed, z.string().nullable()));
type Form = z.output<typeof form>;
type Fields = Record<string, string>;

const CALLBACKS = ['upstash-callback', 'upstash-failure-callback'];
const DEFAULTS = readCall(new OptionHeaders({}), '');

const isForwarded = (name: string) => /^upstash-((failure-)?callback-)?forward-/i.test(name);
const isSentAsBytes = (name: string) => isForwarded(name) || name === 'content-type';

const given = (fields: Record<string, string | number | false | null | undefined>): Fields =>
  Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) =>
      value == null || value === false ? [] : [[name, String(value)]],
    ),
  );

const durationText = (ms: number | undefined) => ms && (ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`);

const limitsText = ({ parallelism, rate, periodMs }: NonNullable<Flow['limits']>) =>
  Object.entries(given({ parallelism, rate, period: durationText(periodMs) }))
    .map((pair) => pair.join('='))
    .join(', ');

const redactionText = ({ body, headers = [] }: Redaction) =>
  [body ? 'body' : [], headers === true ? 'header' : headers.map((name) => `header[${name}]`)].flat().join();

/** The reverse of `readCall`, without the options that have their default. */
function callFields(prefix: string, call: CallOptions, defaultRetries = DEFAULTS.retries): Fields {
  const fields = given({
    method: call.method !== DEFAULTS.method && call.method,
    retries: call.retries !== defaultRetries && call.retries,
    'retry-delay': call.retryDelay,
    timeout: call.timeoutMs !== DEFAULTS.timeoutMs && durationText(call.timeoutMs),
    delay: durationText(call.delayMs),
    'flow-control-key': call.flow?.key,
    'flow-control-value': call.flow?.limits && limitsText(call.flow.limits),
    ...Object.fromEntries(Object.entries(call.headers).map(([name, value]) => [`forward-${name}`, value])),
  });
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [prefix + name, value]));
}

/** The fields that would make this schedule again, but for its body. */
function fieldsOf({ destination, cron, scheduleId, queueName, options }: MessageTemplate): Fields {
  const callbacks = [options.callback, options.failureCallback].flatMap((callback, index) => {
    const name = CALLBACKS[index]!;
    if (!callback) return [];
    const retries = Math.max(options.retries, DEFAULTS.retries);
    return Object.entries({ [name]: callback.url, ...callFields(`${name}-`, callback, retries) });
  });
  return given({
    destination,
    'upstash-cron': cron,
    'upstash-schedule-id': scheduleId,
    'upstash-queue-name': queueName,
    'content-type': !findHeader(options.headers, 'content-type') && options.contentType,
    'upstash-label': options.labels?.join(', '),
    'upstash-redact-fields': options.redact && redactionText(options.redact),
    ...callFields('upstash-', options),
    ...Object.fromEntries(callbacks),
  });
}

/** What the form starts from. It shows no forwarded header's value, and no body that is redacted. */
export function viewForm(template: MessageTemplate): Fields {
  const { body, options } = messageOf(template);
  const shown = Object.entries(fieldsOf(template)).map(([name, value]): [string, string] => [
    name,
    isForwarded(name) ? REDACTED : isSentAsBytes(name) ? headerText(value) : value,
  ]);
  const fields = Object.fromEntries(shown);
  if (body.length > 0 && options.redact?.body) return { ...fields, body: REDACTED };
  return { ...fields, ...(isUtf8(body) ? { body: body.toString() } : { body_base64: body.toString('base64') }) };
}

const changesBody = (changes: Form) => 'body' in changes || 'body_base64' in changes;

function bodyOf(text: string | undefined, base64: string | undefined): Buffer {
  if (base64 === undefined) return Buffer.from(text ?? '');
  if (text !== undefined) throw invalid({ body_base64: ['Give only one of body and body_base64'] });
  const bytes = decodeBase64(base64);
  if (!bytes) throw invalid({ body_base64: ['Not valid base64'] });
  return bytes;
}

/** A value that the form hides must not go to anybody new, unless the operator gives it again. */
function refuseLeak(template: MessageTemplate, changes: Form, kept: Fields): void {
  const { redact } = template.options;
  const stored = fieldsOf(template);
  const keeps = (prefix: string) => Object.keys(kept).some((name) => name.startsWith(`${prefix}-forward-`));
  const keepsRedacted =
    (redact?.body && template.bodyBase64 && !changesBody(changes)) || (redact?.headers && keeps('upstash'));
  const problem = 'To change this, give again or remove the values that are shown as [REDACTED]';
  for (const [name, value] of Object.entries(changes)) {
    const option = name.toLowerCase();
    const isTarget = option === 'destination' || CALLBACKS.includes(option);
    const isMoved = isTarget && value !== null && !isSameOrigin(value, stored[option] ?? '');
    const leaksOwn = isMoved && keeps(option === 'destination' ? 'upstash' : option);
    if (leaksOwn || (keepsRedacted && (isMoved || option === 'upstash-redact-fields')))
      throw invalid({ [option]: [problem] });
  }
}

/** The publish that a form describes. With a schedule's `template`, the form holds only what is to change in it. */
export function publishOfForm(changes: Form, callerIp: string | undefined, template?: MessageTemplate): Publish {
  const changed = Object.keys(changes).map((name) => name.toLowerCase());
  const removedCallbacks = CALLBACKS.filter((name) => changes[name] === null);
  const isKept = ([name]: [string, string]) =>
    !changed.includes(name.toLowerCase()) && !removedCallbacks.some((callback) => name.startsWith(`${callback}-`));
  const kept = Object.fromEntries(Object.entries(template ? fieldsOf(template) : {}).filter(isKept));
  if (template) refuseLeak(template, changes, kept);

  const added = Object.entries(given(changes)).map(([name, value]): [string, string] => {
    if (isForwarded(name) && value === REDACTED) throw invalid({ [name]: ['It has no stored value to keep'] });
    return [name, isSentAsBytes(name) ? headerBytes(value) : value];
  });
  const { destination, body, body_base64, ...headers } = { ...kept, ...Object.fromEntries(added) };
  if (!destination) throw invalid({ destination: ['Required'] });
  return {
    destination,
    // As raw headers, so that stored values keep their bytes.
    headers: new OptionHeaders(headers, Object.entries(headers).flat()),
    body: template && !changesBody(changes) ? messageOf(template).body : bodyOf(body, body_base64),
    callerIp,
  };
}
