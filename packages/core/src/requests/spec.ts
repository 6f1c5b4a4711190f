import { decodeBase64 } from '../bytes.ts';
import type { DeliverySpec } from '../delivery/factory.ts';
import { encodeHeaders, findHeader, headerBytes } from '../delivery/headers.ts';
import { takesBody } from '../delivery/model.ts';
import { MAX_DELAY_MS } from '../fields.ts';
import { type DestinationGuard, MAX_URL_BYTES } from '../guard.ts';
import { fitsIn, stringifyWithin } from '../json.ts';
import { collecting, type ReportProblem } from '../problems.ts';
import { type ClockReading, notBefore, SECOND } from '../time.ts';
import { validContext } from '../tracing.ts';
import type { CallbackUrls } from './callbacks.ts';
import type { EndpointTarget } from './directory.ts';
import { MAX_BODY_BYTES, type RequestInput } from './input.ts';
import { joinPath, pathProblem } from './path.ts';
import { addressTo, defaultsOf } from './target.ts';

export interface SpecContext extends ClockReading {
  guard: Pick<DestinationGuard, 'checkUrl'>;
  /** The endpoints that the input names, under those names. */
  endpoints?: Map<string, EndpointTarget>;
}

export function readTiming(
  { delay, scheduled_at }: Pick<RequestInput, 'delay' | 'scheduled_at'>,
  { now, latest }: ClockReading,
  report: ReportProblem,
) {
  if (!scheduled_at) return { scheduled_at: delay ? Math.ceil(latest + delay) : undefined, scheduled_as: undefined };
  if (delay != null) report('delay', 'Give either delay or scheduled_at');
  if (scheduled_at.at > now + MAX_DELAY_MS) report('scheduled_at', 'At most 10 years ahead');
  const { at, text } = notBefore(scheduled_at, Math.floor(now));
  return { scheduled_at: at, scheduled_as: text };
}

function readBase64(text: string, report: ReportProblem): Buffer {
  const bytes = decodeBase64(text);
  if (!bytes) report('raw_body_base64', 'Not valid base64');
  return bytes ?? Buffer.alloc(0);
}

function readBody(input: RequestInput, report: ReportProblem): { body?: Buffer | string; isJson?: true } {
  const given = (['body', 'raw_body', 'raw_body_base64'] as const).filter((field) => input[field] != null);
  // Null is a JSON value and is sent as one, except where it can only mean that the field is not in use.
  const field = given[0] ?? (input.body === null && takesBody(input.method) ? 'body' : undefined);
  if (!field) return {};
  if (given[1]) report(given[1], 'Give only one of body, raw_body and raw_body_base64');
  if (input.raw_body && /\p{Surrogate}/u.test(input.raw_body)) {
    report('raw_body', 'Half of a surrogate pair has no UTF-8 form: use raw_body_base64');
  }
  const body =
    field === 'body'
      ? stringifyWithin(input.body, MAX_BODY_BYTES)
      : (input.raw_body ?? readBase64(input.raw_body_base64!, report));
  if (!takesBody(input.method) && body?.length !== 0) report(field, `A ${input.method} request takes no body`);
  if (body === undefined || !fitsIn(body, MAX_BODY_BYTES)) report(field, 'At most 1 MiB');
  return field === 'body' ? { body, isJson: true } : { body };
}

function readContentType({ headers, content_type }: RequestInput, report: ReportProblem): string | undefined {
  const [name, value] = (headers && findHeader(headers, 'content-type')) ?? [];
  if (value && content_type && value !== content_type)
    report(`headers.${name}`, 'Differs from content_type: give only one');
  const text = content_type ?? value;
  return text && headerBytes(text);
}

function readDetails(
  input: RequestInput,
  guard: SpecContext['guard'],
  report: ReportProblem,
): CallbackUrls | undefined {
  let urls: CallbackUrls | undefined;
  for (const field of ['callback_url', 'failure_callback_url'] as const) {
    const url = input[field] == null ? undefined : guard.checkUrl(input[field]);
    if (typeof url === 'string') report(field, url);
    else if (url) urls = { ...urls, [field]: url.href };
  }
  // An upsert has to tell false from a field that was left out.
  const isGiven = input.keep_response || (input.keep_response === false && input.dedupe_key != null);
  return isGiven ? { ...urls, keep_response: input.keep_response! } : urls;
}

function readUrl({ url, path }: RequestInput, guard: SpecContext['guard'], report: ReportProblem): URL {
  const checked = url == null ? 'Required' : guard.checkUrl(url);
  if (typeof checked === 'string') report('url', checked);
  if (path != null) report('path', 'Needs an endpoint. With url, make it part of the URL');
  return checked as URL;
}

/** Addresses the spec to the input's endpoint, and gives it that endpoint's defaults. */
function toEndpoint(
  spec: DeliverySpec,
  input: RequestInput,
  context: SpecContext,
  report: ReportProblem,
): DeliverySpec {
  const endpoint = context.endpoints?.get(input.endpoint!);
  if (!endpoint) report('endpoint', 'No endpoint has this id or key');
  if (input.url != null) report('url', 'Give either url or endpoint');
  if (endpoint && input.tenant != null && input.tenant !== endpoint.tenant)
    report('tenant', "A request to an endpoint has that endpoint's tenant");
  if (input.queue != null)
    report('queue', 'An endpoint has limits of its own: set rate, parallelism and ordered on it');
  const isTooLong = () => endpoint && joinPath(endpoint.url, input.path).length > MAX_URL_BYTES;
  const problem = input.path && (pathProblem(input.path) ?? (isTooLong() && "At most 8 KB with the endpoint's URL"));
  if (problem) report('path', problem);
  return endpoint && !problem
    ? { ...spec, ...addressTo(endpoint, input.path), ...defaultsOf(endpoint, spec, input.keep_response) }
    : spec;
}

function readRequest(input: RequestInput, context: SpecContext, report: ReportProblem): DeliverySpec {
  const { guard } = context;
  const url = input.endpoint ? undefined : readUrl(input, guard, report);
  const { body, isJson } = readBody(input, report);
  const { scheduled_at, scheduled_as } = readTiming(input, context, report);
  const spec: DeliverySpec = {
    kind: 'request',
    url: url!,
    method: input.method ?? undefined,
    headers: input.headers ? encodeHeaders(input.headers) : undefined,
    body,
    content_type: readContentType(input, report) ?? (isJson && 'application/json'),
    metadata: input.metadata ?? undefined,
    details: readDetails(input, guard, report),
    queue: input.queue ?? undefined,
    priority: input.priority ?? undefined,
    dedupe_key: input.dedupe_key ?? undefined,
    concurrency_key: input.concurrency_key ?? undefined,
    max_attempts: input.max_attempts ?? undefined,
    timeout_ms: input.timeout_seconds ? input.timeout_seconds * SECOND : undefined,
    backoff_initial_ms: input.backoff?.initial_ms ?? undefined,
    backoff_max_ms: input.backoff?.max_ms ?? undefined,
    scheduled_at,
    scheduled_as,
    expires_at: input.expires_at?.at,
    tenant: input.tenant ?? undefined,
    trace: validContext(input),
  };
  return input.endpoint ? toEndpoint(spec, input, context, report) : spec;
}

/** Applies the rules that span fields or need the guard. Problems are keyed under `prefix`, such as `request.`. */
export const requestSpec = (input: RequestInput, context: SpecContext, prefix = '') =>
  collecting((report) => readRequest(input, context, (field, problem) => report(prefix + field, problem)));

export const batchSpecs = (inputs: RequestInput[], context: SpecContext) =>
  collecting((report) =>
    inputs.map((input, index) =>
      readRequest(input, context, (field, problem) => report(`requests.${index}.${field}`, problem)),
    ),
  );
