import { hash } from 'node:crypto';
import { ExactNumber, parseCarriedJson, RawJson } from '@sendwell/core/json';

export const digest = (text: string) => hash('sha256', text, 'base64url').slice(0, 22);

/** One spelling for each value, and no rounding: 1.50 and 15e-1 both give 15e-1. */
function spellNumber(digits: string): string {
  const [, sign, whole, fraction = '', exponent = 0] = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(digits)!;
  const padded = `${whole}${fraction}`.replace(/^0+/, '');
  let end = padded.length;
  while (padded[end - 1] === '0') end--;
  return end === 0 ? '0' : `${sign}${padded.slice(0, end)}e${Number(exponent) - fraction.length + padded.length - end}`;
}

function spell(value: unknown): string {
  if (typeof value === 'number' || value instanceof ExactNumber) return spellNumber(value.toString());
  if (value instanceof RawJson) return spell(parseCarriedJson(value.toString()));
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(spell).join()}]`;
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${spell(member)}`);
  return `{${members.sort().join()}}`;
}

/** The same for equal JSON values, so that a file that went through jq or a new export is still recognised. */
export const identityOf = (request: unknown) => digest(spell(request));
