import { asPattern } from '../pattern.ts';
import { dataOf } from './stored.ts';

const PREVIEW_LENGTH = 120;
const BEFORE_MATCH = 30;

/** JSON may spell a quote, a slash or anything outside ASCII as an escape, and a payload is stored as it was written. */
function spellingsOf(char: string): string {
  const units = [...Array(char.length).keys()].map((index) => char.charCodeAt(index).toString(16).padStart(4, '0'));
  // A backslash has one form only, or a run of them could be matched in countless ways.
  if (char === '\\') return asPattern('\\\\');
  const short = char === '/' ? '\\/' : JSON.stringify(char).slice(1, -1);
  const forms = new Set([char, short, ...(/\w/.test(char) ? [] : [units.map((unit) => `\\u${unit}`).join('')])]);
  return `(?:${[...forms].map(asPattern).join('|')})`;
}

/** Gives a function that shows the part of an event's data around `text`, in any letter case, or nothing if it lacks that. */
export function previewer(text: string): (body: Buffer) => string | undefined {
  const pattern = new RegExp(text.replace(/./gsu, spellingsOf), 'i');
  return (body) => {
    const data = dataOf(body).toString('utf8', 0, text ? undefined : 4 * PREVIEW_LENGTH + 1);
    const at = data.search(pattern);
    if (at === -1) return undefined;
    const start = at + text.length <= PREVIEW_LENGTH ? 0 : Math.max(0, at - BEFORE_MATCH);
    const end = start + PREVIEW_LENGTH;
    // A slice would keep the whole text in memory, and may begin or end inside a pair of surrogates.
    const part = Buffer.from(data.slice(start, end)).toString();
    return `${start > 0 ? '…' : ''}${part}${end < data.length ? '…' : ''}`;
  };
}
