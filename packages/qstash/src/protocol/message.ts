// Checks a publish, and makes a message of it.
import { type Method, takesBody } from '@sendwell/core/delivery/model';
import { invalid, tooLarge } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import { MAX_BODY_BYTES } from '@sendwell/core/requests/input';
import { destinationInPath } from '@sendwell/core/requests/quick-send';
import type { SpecContext } from '@sendwell/core/requests/spec';
import { resourceName } from './flow.ts';
import type { OptionHeaders } from './option-headers.ts';
import { type MessageOptions, readOptions } from './options.ts';

/** A checked publish, before any URL group is looked up. */
export interface Message {
  /** A URL exactly as published, or the name of a URL group. */
  destination: string;
  toGroup: boolean;
  queueName?: string;
  options: MessageOptions;
  body: Buffer;
  callerIp?: string;
  scheduleId?: string;
}

export interface Endpoint {
  name?: string;
  url: string;
}

/** Upstash's own model, also through a gateway. The SDK sends our API key along, so it must never be delivered. */
const HOSTED_PROVIDER = /^(api\/|https:\/\/qstash\.(helicone\.ai|upstash\.io)\/llm\/)/;

function readDestination(given: string, { guard }: SpecContext): Pick<Message, 'destination' | 'toGroup'> {
  const destination = destinationInPath(given.trim());
  // A failed parse is costly, so it is not tried on a URL.
  if (!destination.includes(':') && resourceName.safeParse(destination).success) return { destination, toGroup: true };
  if (HOSTED_PROVIDER.test(destination)) throw invalid({ destination: ['LLM and email providers are not supported'] });
  const url = guardedUrl(guard, destination, 'destination');
  // Those of a call's own query are gone by now. From a batch or an encoded URL, one would be ignored and the other would give the token away.
  if (url.search && [...url.searchParams.keys()].some((name) => /^(upstash-|qstash_token$)/i.test(name))) {
    throw invalid({ destination: ['Options and tokens in this query are not supported: send them as headers'] });
  }
  return { destination, toGroup: false };
}

export interface Publish extends Pick<Message, 'destination' | 'queueName' | 'body' | 'callerIp'> {
  headers: OptionHeaders;
}

const JSON_NULL = Buffer.from('null');

/** A GET may have a body, as in QStash. But the Python SDK sends `null` where it has none. */
export function bodyFor(method: Method, body: Buffer): Buffer {
  if (body.length > MAX_BODY_BYTES) throw tooLarge('A message holds at most 1 MiB');
  if (body.length === 0 || takesBody(method)) return body;
  if (body.equals(JSON_NULL)) return Buffer.alloc(0);
  if (method === 'GET') return body;
  throw invalid({ body: [`A ${method} request takes no body`] });
}

export function readMessage(
  { destination, headers, queueName, body: given, callerIp }: Publish,
  context: SpecContext,
): Message {
  const options = readOptions(headers, context);
  const body = bodyFor(options.method, given);
  if (queueName !== undefined && options.flow) {
    throw invalid({ 'upstash-flow-control-key': ['A message goes through a queue or a flow-control key, not both'] });
  }
  return Object.assign(readDestination(destination, context), { queueName, options, body, callerIp });
}
