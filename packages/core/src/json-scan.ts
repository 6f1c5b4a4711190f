// Finds what JSON.parse would lose, and replaces it with marked strings that json.ts turns back.
// The text may be invalid. The scan must then only end, because JSON.parse judges the text afterwards.
import { randomUUID } from 'node:crypto';
import { invalid } from './errors.ts';

/** Node 20 has no JSON.rawJSON, so exact text passes through JSON as a string that starts with this unguessable mark. */
export const MARK = randomUUID();
/** Starts a string that stands for one of the values that were cut out. Its index follows. */
export const RAW_MARK = `${MARK}#`;

/**
 * Names the members to keep as text (`true`), and those that lead to them. The items of a list share its entry, and `*`
 * stands for each key of a map.
 */
export interface RawFields {
  readonly [key: string]: RawFields | true | undefined;
}

const code = (char: string) => char.charCodeAt(0);
const QUOTE = code('"');
const BACKSLASH = code('\\');
const COLON = code(':');
const COMMA = code(',');
const MINUS = code('-');
const SPACE = code(' ');
const [ZERO, NINE] = [code('0'), code('9')];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = [code('{'), code('}'), code('['), code(']')];

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
/** Most numbers. With at most 15 digits and no needless zero, a double gives them back as they were spelled. */
const PLAIN_NUMBER = /(?:0|-?[1-9]\d{0,8}(?:\.\d{0,5}[1-9])?|-?0\.\d{0,4}[1-9])(?![\d.eE])/y;
const BARE_VALUE = /[\w.+-]*/y;

/**
 * Keeping one key in its place can take a kilobyte of memory, so keys past this number fall into JavaScript's order.
 * Bodies are cut out whole and do not count, and the 16 KB of a job's query hold far fewer.
 */
const MAX_MARKED_KEYS = 50_000;
/** A marked value takes the memory of this many plain ones more. */
const VALUES_PER_MARK = 3;
const PARTS_PER_JOIN = 10_000;

const isDigit = (char: number) => char >= ZERO && char <= NINE;

/** The index of the closing quote. */
export function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return text.length;
}

function skipSpace(text: string, at: number): number {
  while (text.charCodeAt(at) <= SPACE) at++;
  return at;
}

/** Works in place on bytes, because joining millions of small strings would take many times the memory. */
function withoutSpace(json: string): string {
  const bytes = Buffer.from(json);
  let length = 0;
  let inString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]!;
    if (byte === QUOTE) inString = !inString;
    if (inString || byte > SPACE) bytes[length++] = byte;
    if (byte === BACKSLASH) bytes[length++] = bytes[++at]!;
  }
  return bytes.toString('utf8', 0, length);
}

const unescapeKey = (key: string) =>
  key.includes('\\')
    ? key.replace(/\\u([\da-f]{4})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
    : key;

/** One pass over a text, which also checks its depth and size before anything is built. */
export class JsonScan {
  /** The compact text of each value that was cut out. */
  readonly rawValues: string[] = [];
  /** About how many values the text holds outside those that were cut out: its commas, opening brackets and marks. */
  outerCount = 0;
  /** Where each value that was cut out stands, with the same count for it. */
  readonly cuts: { start: number; end: number; count: number }[] = [];
  readonly #text: string;
  readonly #field: string;
  readonly #maxDepth: number;
  readonly #maxValues: number;
  #marked = '';
  #parts: string[] = [];
  #copied = 0;

  constructor(text: string, field: string, maxDepth: number, maxValues = Infinity) {
    this.#text = text;
    this.#field = field;
    this.#maxDepth = maxDepth;
    this.#maxValues = maxValues;
  }

  /** The text with its marks, or undefined if it needs none. */
  mark(rawFields: RawFields | undefined): string | undefined {
    const text = this.#text;
    let markedKeys = 0;
    // The entry of each object or list that is open, and the entry of the value that comes next.
    const open: (RawFields | undefined)[] = [];
    let next = text.charCodeAt(skipSpace(text, 0)) === OPEN_OBJECT ? rawFields : undefined;
    for (let at = 0; at < text.length;) {
      const char = text.charCodeAt(at);
      if (char === QUOTE) {
        const [start, end] = [at + 1, endOfString(text, at)];
        at = skipSpace(text, end + 1);
        if (text.charCodeAt(at) !== COLON) continue;
        const fields = open[open.length - 1];
        const key = unescapeKey(text.slice(start, end));
        // An object puts keys that look like numbers first.
        if (isDigit(key.charCodeAt(0)) && markedKeys++ < MAX_MARKED_KEYS) this.#replace(start, start, MARK);
        const entry = fields && Object.hasOwn(fields, key) ? fields[key] : fields?.['*'];
        next = entry === true ? undefined : entry;
        if (entry === true) at = this.#cutValue(skipSpace(text, at + 1), open.length);
      } else if (char === MINUS || isDigit(char)) {
        at = this.#markNumber(at);
      } else {
        at++;
        if (char === COMMA || char === OPEN_OBJECT || char === OPEN_LIST) this.#checkCount(++this.outerCount);
        if (char === OPEN_OBJECT || char === OPEN_LIST) this.#checkDepth(open.push(next));
        else if (char === CLOSE_OBJECT || char === CLOSE_LIST) {
          open.pop();
          next = open[open.length - 1];
        }
      }
    }
    return this.#copied === 0 ? undefined : this.#marked + this.#parts.join('') + text.slice(this.#copied);
  }

  #replace(start: number, end: number, replacement: string): void {
    this.#checkCount((this.outerCount += VALUES_PER_MARK));
    // A string that grows piece by piece keeps every piece, at many times its size.
    if (this.#parts.push(this.#text.slice(this.#copied, start), replacement) >= PARTS_PER_JOIN)
      this.#marked += this.#parts.splice(0).join('');
    this.#copied = end;
  }

  #checkDepth(depth: number): void {
    if (depth > this.#maxDepth) throw invalid({ [this.#field]: [`JSON may nest at most ${this.#maxDepth} deep`] });
  }

  #checkCount(count: number): void {
    if (count <= this.#maxValues) return;
    const most = this.#maxValues.toLocaleString('en-US');
    throw invalid({
      [this.#field]: [`JSON may hold at most ${most} values in one body, and as many outside its bodies`],
    });
  }

  /** Returns the index after the number. */
  #markNumber(start: number): number {
    PLAIN_NUMBER.lastIndex = NUMBER.lastIndex = start;
    if (PLAIN_NUMBER.test(this.#text)) return PLAIN_NUMBER.lastIndex;
    const digits = NUMBER.exec(this.#text)?.[0] ?? '-';
    if (String(Number(digits)) !== digits) this.#replace(start, start + digits.length, `"${MARK}${digits}"`);
    return start + digits.length;
  }

  /** Returns the index after the value. A null stays, since it may mean that the field is not in use. */
  #cutValue(start: number, outerDepth: number): number {
    const text = this.#text;
    if (text.startsWith('null', start)) return start;
    BARE_VALUE.lastIndex = start;
    let end = BARE_VALUE.test(text) ? BARE_VALUE.lastIndex : start;
    let hasSpace = false;
    let count = 0;
    for (let depth = outerDepth; end < text.length && (end === start || depth > outerDepth); end++) {
      const char = text.charCodeAt(end);
      if (char === QUOTE) end = endOfString(text, end);
      else if (char === COMMA) count++;
      else if (char === OPEN_OBJECT || char === OPEN_LIST) {
        count++;
        this.#checkDepth(++depth);
      } else if (char === CLOSE_OBJECT || char === CLOSE_LIST) depth--;
      else if (char <= SPACE) hasSpace = true;
    }
    this.#checkCount(count);
    const value = text.slice(start, end);
    this.cuts.push({ start, end, count });
    this.#replace(start, end, `"${RAW_MARK}${this.rawValues.length}"`);
    this.rawValues.push(hasSpace ? withoutSpace(value) : value);
    return end;
  }
}
