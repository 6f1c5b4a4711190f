// A response's head is its status line and headers. Node's lenient parser reads most faulty heads, but does not say
// that they were faulty, and it gives up on a few that curl reads. These rules look at the bytes that arrived.
import type { IncomingHttpHeaders } from 'node:http';

/** Node's strict parser allows a head of this size. */
export const REGULAR_HEAD_BYTES = 16 * 1024;

const TEXT = String.raw`[\t -~\x80-\xff]*`;
const HEADERS = String.raw`(?:[\w!#$%&'*+.^\x60|~-]+:${TEXT}\r\n)*\r\n`;
const headWith = (status: string) => String.raw`HTTP/1\.[01] ${status}(?: ${TEXT})?\r\n${HEADERS}`;
const REGULAR_HEAD = new RegExp(`^(?:${headWith(String.raw`1\d\d`)})*${headWith(String.raw`[2-9]\d\d`)}`);

/** Whether the response leaves no doubt about where it ends. If it does, its rest could pass for the next response. */
export function isRegular(head: string, status: number, headers: IncomingHttpHeaders): boolean {
  const { 'content-length': length, 'transfer-encoding': encoding } = headers;
  if (encoding !== undefined && (length !== undefined || encoding.toLowerCase() !== 'chunked')) return false;
  if (status === 204 && (encoding !== undefined || Number(length) > 0)) return false;
  return REGULAR_HEAD.test(head);
}

/** The status and headers of a head that the parser gave up on, if it has a readable final status line. */
export function salvageHead(head: string): { status: number; headers: IncomingHttpHeaders } | undefined {
  const final = head.split(/\r?\n\r?\n/).find((each) => !/^HTTP\/\S+ +1\d\d\b/.test(each)) ?? '';
  const status = /^HTTP\/(?:1\.[01]|2) +([2-9]\d\d)\s/.exec(`${final}\n`)?.[1];
  if (!status) return undefined;
  const fields = [...final.matchAll(/^([\w-]+):(.*)$/gm)];
  const headers = Object.fromEntries(fields.map(([, name, value]) => [name!.toLowerCase(), value!.trim()]));
  return { status: Number(status), headers };
}
