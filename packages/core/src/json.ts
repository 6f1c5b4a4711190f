import { invalid } from './errors.ts';
import { endOfString, JsonScan, MARK, RAW_MARK, type RawFields } from './json-scan.ts';

const MAX_JSON_DEPTH = 100;
/** A parsed value can take twenty times the memory of its text. A body of 1 MiB holds fewer than this. */
const MAX_VALUES_AT_ONCE = 1_000_000;

const CONTENT: RawFields = { body: true };
const SCHEDULE: RawFields = { request: CONTENT, job: { request: CONTENT } };

/** Where API input holds a value that Sendwell only passes on. Each is read as a `RawJson`, unless it is null. */
const RAW_FIELDS: RawFields = { ...CONTENT, ...SCHEDULE, requests: CONTENT, schedules: SCHEDULE };

/** With those of events. Responses and stored documents are read without these, since an envelope has `data` too. */
const INPUT_FIELDS: RawFields = {
  ...RAW_FIELDS,
  data: true,
  events: { data: true },
  example: true,
  config: { schedules: { '*': SCHEDULE }, event_types: { '*': { example: true } } },
};

/** Fields with the caller's own data that Sendwell must look into. Their numbers and their key order are kept. */
const CARRIED_FIELDS = new Set(['metadata', 'path_params', 'query']);

/** A JSON value as its author wrote it, less the white space between tokens. */
export class RawJson {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): string {
    return MARK + this.#text;
  }
}

/** A number that a double would round or respell. */
export class ExactNumber extends RawJson {}

/** Removes the marks from keys. Only a proxy can list keys that look like numbers in their given order. */
function restoreKeys(members: object, keepOrder: boolean): object {
  const entries = Object.entries(members).map(([key, value]): [string, unknown] => [key.replace(MARK, ''), value]);
  const restored = Object.fromEntries(entries);
  return keepOrder ? new Proxy(restored, { ownKeys: () => [...new Set(entries.map(([key]) => key))] }) : restored;
}

function restore(value: unknown, carried: boolean, rawValues: string[]): unknown {
  if (typeof value === 'string' && value.startsWith(MARK)) {
    if (value.startsWith(RAW_MARK)) return new RawJson(rawValues[Number(value.slice(RAW_MARK.length))]!);
    const digits = value.slice(MARK.length);
    return carried ? new ExactNumber(digits) : Number(digits);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => restore(item, carried, rawValues));
  const members = value as Record<string, unknown>;
  let hasMarkedKey = false;
  for (const key in members) {
    members[key] = restore(members[key], carried || CARRIED_FIELDS.has(key), rawValues);
    hasMarkedKey ||= key.startsWith(MARK);
  }
  return hasMarkedKey ? restoreKeys(members, carried) : value;
}

function parseText(text: string, field: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid({ [field]: [`Not valid JSON: ${(error as Error).message}`] });
  }
}

function parse(text: string, field: string, carried: boolean, maxDepth: number, rawFields?: RawFields): unknown {
  const scan = new JsonScan(text, field, maxDepth);
  const marked = scan.mark(rawFields);
  const value = parseText(text, field);
  return marked === undefined ? value : restore(JSON.parse(marked), carried, scan.rawValues);
}

/** Checks each value that is only passed on by itself, and then the text around them. */
function checkInPieces(text: string, { cuts }: JsonScan): void {
  for (const { start, end } of cuts) parseText(text.slice(start, end), 'json');
  const around = cuts.map(({ start }, index) => text.slice(cuts[index - 1]?.end ?? 0, start));
  parseText([...around, text.slice(cuts.at(-1)!.end)].join('""'), 'json');
}

/** Parses the body of a call to the API, and never builds more than a bounded number of values at once. */
export function parseInputJson(text: string): unknown {
  const scan = new JsonScan(text, 'json', MAX_JSON_DEPTH, MAX_VALUES_AT_ONCE);
  const marked = scan.mark(INPUT_FIELDS);
  if (scan.cuts.reduce((sum, { count }) => sum + count, scan.outerCount) > MAX_VALUES_AT_ONCE)
    checkInPieces(text, scan);
  else if (marked === undefined) return parseText(text, 'json');
  else parseText(text, 'json');
  return restore(JSON.parse(marked!), false, scan.rawValues);
}

/** Parses JSON that may hold a request. See `RAW_FIELDS` and `CARRIED_FIELDS` for what is kept as it was written. */
export const parseJson = (text: string, field = 'json') => parse(text, field, false, MAX_JSON_DEPTH, RAW_FIELDS);

/** Parses data of the caller's. Any number may be an `ExactNumber`, and keys keep their order. */
export const parseCarriedJson = (text: string, maxDepth = MAX_JSON_DEPTH) => parse(text, 'json', true, maxDepth);

/** Parses API input for a client to pass on. Nothing in it changes but white space, and escapes outside bodies. */
export const parseRelayedJson = (text: string, maxDepth = MAX_JSON_DEPTH) =>
  parse(text, 'json', true, maxDepth, INPUT_FIELDS);

/** `JSON.stringify` that writes each `RawJson` as its text. */
export function stringifyJson(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  if (value instanceof RawJson) return value.toString();
  const text = JSON.stringify(value, replacer);
  // Unlike a string that grows piece by piece, the joined one keeps nothing else in memory.
  const parts: string[] = [];
  let copied = 0;
  for (let mark = text.indexOf(MARK); mark !== -1; mark = text.indexOf(MARK, copied)) {
    const end = endOfString(text, mark - 1) + 1;
    parts.push(text.slice(copied, mark - 1), (JSON.parse(text.slice(mark - 1, end)) as string).slice(MARK.length));
    copied = end;
  }
  return copied === 0 ? text : [...parts, text.slice(copied)].join('');
}

/** No UTF-16 unit takes more than three bytes, so most texts need not be measured. */
export const fitsIn = (content: string | Buffer, maxBytes: number) =>
  content.length * 3 <= maxBytes || Buffer.byteLength(content) <= maxBytes;

/** One escape, or the two that spell a surrogate pair. */
const ESCAPE = /\\ud[89ab]..\\ud[c-f]..|\\u....|\\./gi;

/**
 * The value as JSON, or undefined if that takes more than `maxBytes`. Python and PHP write `é` as `\u00e9`, which
 * must not count against a limit, so a text that is too long as written is tried again without needless escapes.
 */
export function stringifyWithin(value: unknown, maxBytes: number): string | undefined {
  const text = stringifyJson(value);
  if (fitsIn(text, maxBytes)) return text;
  const shortest = text.replace(ESCAPE, (escape) => JSON.stringify(JSON.parse(`"${escape}"`)).slice(1, -1));
  return fitsIn(shortest, maxBytes) ? shortest : undefined;
}
