import { randomUUID } from 'node:crypto';
import { invalid } from './errors.ts';

export const MAX_JSON_DEPTH = 100;

/** Fields that carry the caller's own data. Numbers inside them keep their digits. */
const CARRIED_FIELDS = new Set(['body', 'metadata', 'path_params', 'query']);

// Node 20 has no JSON.rawJSON, so an exact number passes through JSON as a string with this unguessable mark.
const MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]+)"`, 'g');
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/** Most numbers. With at most 15 digits and no needless zero, a double gives them back as they were spelled. */
const PLAIN_NUMBER = /(?:0|-?[1-9]\d{0,8}(?:\.\d{0,5}[1-9])?|-?0\.\d{0,4}[1-9])(?![\d.eE])/y;

/** A number that a double would round or respell. */
export class ExactNumber {
  readonly #digits: string;

  constructor(digits: string) {
    this.#digits = digits;
  }

  toString(): string {
    return this.#digits;
  }

  toJSON(): string {
    return MARK + this.#digits;
  }
}

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text[before] === '\\') before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return text.length;
}

/** Checks the depth before anything is built, and marks the numbers that must keep their digits. */
function markExactNumbers(text: string, field: string, maxDepth: number): string {
  let marked = '';
  let copied = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at]!;
    if (char === '"') at = endOfString(text, at);
    else if (char === '}' || char === ']') depth--;
    else if (char === '{' || char === '[') {
      if (++depth > maxDepth) throw invalid({ [field]: [`JSON may nest at most ${maxDepth} deep`] });
    } else if (char === '-' || (char >= '0' && char <= '9')) {
      PLAIN_NUMBER.lastIndex = NUMBER.lastIndex = at;
      if (PLAIN_NUMBER.test(text)) {
        at = PLAIN_NUMBER.lastIndex - 1;
        continue;
      }
      const digits = NUMBER.exec(text)?.[0] ?? char;
      if (String(Number(digits)) !== digits) {
        marked += `${text.slice(copied, at)}"${MARK}${digits}"`;
        copied = at + digits.length;
      }
      at += digits.length - 1;
    }
  }
  return marked + text.slice(copied);
}

function restoreNumbers(value: unknown, carried: boolean): unknown {
  if (typeof value === 'string' && value.startsWith(MARK)) {
    const digits = value.slice(MARK.length);
    return carried ? new ExactNumber(digits) : Number(digits);
  }
  if (typeof value === 'object' && value !== null) {
    const members = value as Record<string, unknown>;
    for (const key in members) members[key] = restoreNumbers(members[key], carried || CARRIED_FIELDS.has(key));
  }
  return value;
}

function parse(text: string, field: string, carried: boolean, maxDepth = MAX_JSON_DEPTH): unknown {
  const marked = markExactNumbers(text, field, maxDepth);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw invalid({ [field]: [`Not valid JSON: ${(error as Error).message}`] });
  }
  return marked.length === text.length ? value : restoreNumbers(JSON.parse(marked), carried);
}

/** Parses API input. Under `body`, `metadata`, `path_params` and `query`, a number may be an `ExactNumber`. */
export const parseJson = (text: string, field = 'json') => parse(text, field, false);

/** Parses stored data of the caller's, where any number may be an `ExactNumber`. */
export const parseCarriedJson = (text: string, maxDepth?: number) => parse(text, 'json', true, maxDepth);

/** `JSON.stringify` that writes each `ExactNumber` as its digits. */
export function stringifyJson(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  const text = JSON.stringify(value, replacer);
  return text.includes(MARK) ? text.replace(MARKED_NUMBER, '$1') : text;
}
