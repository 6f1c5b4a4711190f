import { decodeJson } from '../json.ts';

/** Twice the largest body that Sendwell sends, so that an unverified caller cannot fill the memory. */
const MAX_BODY_BYTES = 2 * 1024 * 1024;

export type VerificationFailure = 'missing_header' | 'bad_signature' | 'expired' | 'wrong_call' | 'too_large';

/** The request is not provably from Sendwell. Answer it with 401. */
export class VerificationError extends Error {
  override readonly name: string = 'VerificationError';
  readonly reason: VerificationFailure;

  constructor(reason: VerificationFailure, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** A request taken apart, for frameworks that have no Fetch `Request`. */
export interface RequestParts {
  /** Needed for a job. */
  method?: string | undefined;
  /** The path and query as they arrived. Needed for a job. */
  url?: string | undefined;
  headers: Record<string, string | string[] | undefined>;
  /** The bytes as they arrived. JSON that was parsed and written again does not verify. */
  body: Uint8Array | string | AsyncIterable<Uint8Array>;
}

export type Incoming = Request | RequestParts;

/** The verified bytes of a request. */
export interface VerifiedBody {
  body: Uint8Array;
  text(): string;
  /** Undefined for an empty body. An integer beyond `Number.MAX_SAFE_INTEGER` is a bigint. */
  json<Value = unknown>(): Value;
}

export function headerOf({ headers }: Incoming, name: string): string | undefined {
  const value =
    typeof headers.get === 'function'
      ? headers.get(name)
      : (Object.entries(headers).find(([given]) => given.toLowerCase() === name)?.[1] as string | string[] | undefined);
  return value?.toString();
}

export function requiredHeader(incoming: Incoming, name: string): string {
  const value = headerOf(incoming, name);
  if (!value) throw new VerificationError('missing_header', `The ${name} header is missing`);
  return value;
}

async function readBytes(incoming: Incoming): Promise<Uint8Array> {
  const body = incoming.body ?? '';
  if (typeof body === 'string') return Buffer.from(body);
  if (ArrayBuffer.isView(body)) return body;
  if (!(Symbol.asyncIterator in body) || ('bodyUsed' in incoming && incoming.bodyUsed)) {
    throw new TypeError('Verifying needs the raw body, and it has been read or parsed already. Verify first');
  }
  const tooLarge = () => new VerificationError('too_large', 'The body is larger than any that Sendwell sends');
  if (Number(headerOf(incoming, 'content-length')) > MAX_BODY_BYTES) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export async function readBody(incoming: Incoming): Promise<VerifiedBody> {
  const body = await readBytes(incoming);
  const text = () => new TextDecoder().decode(body);
  return { body, text, json: <Value>() => (body.length > 0 ? decodeJson(text()) : undefined) as Value };
}
