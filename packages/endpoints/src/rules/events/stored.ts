// An event's payload has one of two forms, and its first byte tells which. That of a published event is its JSON envelope.
// That of a source's event is a JSON array that holds the head of the call, a line feed, and then the call's own bytes.
import type { CallHead } from '../sources/model.ts';

export interface StoredCall extends CallHead {
  received_at: string;
}

const DATA_KEY = ',"data":';
const CALL_MARK = '['.charCodeAt(0);

export const envelopeOf = (type: string, timestamp: string, data: string) =>
  Buffer.from(`{"type":"${type}","timestamp":"${timestamp}"${DATA_KEY}${data}}`);

export const payloadOfCall = (call: StoredCall, body: Buffer) => [Buffer.from(`${JSON.stringify([call])}\n`), body];

/** What is sent, and for a source's event the call that brought it. */
export function readPayload(payload: Buffer): { body: Buffer; call?: StoredCall } {
  if (payload[0] !== CALL_MARK) return { body: payload };
  const end = payload.indexOf('\n');
  const [call] = JSON.parse(payload.toString('utf8', 0, end)) as [StoredCall];
  return { body: payload.subarray(end + 1), call };
}

/** What the sender gave: an envelope's `data`, before which nothing can hold a quote, or a call's body, or else its query. */
export function dataOf(payload: Buffer): Buffer {
  const { body, call } = readPayload(payload);
  if (!call) return body.subarray(body.indexOf(DATA_KEY) + DATA_KEY.length, -1);
  return body.length > 0 ? body : Buffer.from(call.query);
}
