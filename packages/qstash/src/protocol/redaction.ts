import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { headerText } from '@sendwell/core/delivery/headers';
import { allows, type Scope } from '@sendwell/core/projects/scopes';
import { z } from 'zod';

/** What the API's responses must not show. Deliveries carry the real values. */
export interface Redaction {
  body?: true;
  /** All of them, or lower-case names. */
  headers?: true | string[];
}

/** Text such as `body,header[Authorization]`. */
export const redaction = z
  .string()
  .max(4096)
  .transform((list, context) => {
    const fields: Redaction = {};
    for (const part of list.split(',').map((each) => each.trim().toLowerCase())) {
      const [isHeader, name] = /^headers?(?:\[([^[\]\s]+)\])?$/.exec(part) ?? [];
      if (part === 'body') fields.body = true;
      else if (isHeader) fields.headers = name && fields.headers !== true ? [...(fields.headers ?? []), name] : true;
      else if (part) context.addIssue('Must list body, header or header[Name]');
    }
    return fields;
  });

/** What a key sees in place of content that its scopes hide. It is also valid base64, so a client can decode it. */
export const REDACTED = 'REDACTED';

/** Only a key with `manage` sees the values of headers. */
export const headersFor = (scopes: readonly Scope[], lists: Record<string, string[]>) =>
  allows(scopes, 'manage') ? lists : Object.fromEntries(Object.keys(lists).map((name) => [name, [REDACTED]]));

export const redacted = (value: string | Buffer) => `REDACTED:${hash('sha256', value, 'hex')}`;

export const canonical = (name: string) => name.replace(/(?<=^|-)[a-z]/g, (letter) => letter.toUpperCase());

/** Headers as the protocol shows them: Canonical-Names, each with an array of values. */
export function headerMap(headers: Record<string, string | string[] | undefined>, hidden?: Redaction['headers']) {
  return Object.fromEntries(
    Object.entries(headers).flatMap(([given, value]) => {
      if (value === undefined) return [];
      const name = given.toLowerCase();
      const values = [value].flat().map(headerText);
      return [[canonical(name), hidden === true || hidden?.includes(name) ? values.map(redacted) : values]];
    }),
  ) as Record<string, string[]>;
}

export function bodyFields(body: Buffer, hidden?: true): { body?: string; bodyBase64?: string } {
  if (body.length === 0) return {};
  if (hidden) return { body: redacted(body) };
  return isUtf8(body) ? { body: body.toString() } : { bodyBase64: body.toString('base64') };
}
