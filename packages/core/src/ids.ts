import { randomBytes, randomInt } from 'node:crypto';

const TIME_DIGITS = 9;
const COUNTER_DIGITS = 7;
const COUNTER_START = 2 ** 35;

const stamp = (at: number) => Math.max(0, Math.floor(at)).toString(36).padStart(TIME_DIGITS, '0');

/** Ids sort by creation time, and those of one source in the order it made them, so an index on ids is one on time. */
export class IdSource {
  readonly #node = randomBytes(4).toString('hex');
  #at = -1;
  #stamp = '';
  #counter = 0;

  next(prefix: string, at: number): string {
    if (at !== this.#at) {
      this.#at = at;
      this.#stamp = stamp(at);
      this.#counter = randomInt(COUNTER_START);
    }
    const counter = (this.#counter++).toString(36).padStart(COUNTER_DIGITS, '0');
    return `${prefix}_${this.#stamp}${counter}${this.#node}`;
  }
}

/** For things that are made one at a time. */
export const newId = (prefix: string, at: number) => new IdSource().next(prefix, at);

/** Sorts after every id made before `at`, and before every other. */
export const idFloor = (prefix: string, at: number) => `${prefix}_${stamp(at)}`;

/** Sorts after every id with this prefix. */
export const idCeiling = (prefix: string) => `${prefix}_~`;

export const isId = (prefix: string, text: string) =>
  text.startsWith(`${prefix}_`) && /^[a-z]+_[0-9a-z]{24}$/.test(text);

/** The time that an id, or an `idFloor`, begins with. Undefined for any other text. */
export function idTime(prefix: string, id: string): number | undefined {
  const digits = id.slice(prefix.length + 1, prefix.length + 1 + TIME_DIGITS);
  const isStamp = id.startsWith(`${prefix}_`) && digits.length === TIME_DIGITS && /^[0-9a-z]+$/.test(digits);
  return isStamp ? Number.parseInt(digits, 36) : undefined;
}
