// Reads a call's id and type, from where its scheme says that they are.
import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import { toEventType } from '@sendwell/core/requests/names';
import { describe, nameIn } from '../signatures/scheme.ts';
import { isForm } from '../signatures/sign.ts';
import type { IncomingCall, SourceCredentials } from './model.ts';

/** The type of a call that names none. */
const UNTYPED = 'received';

const at = (value: unknown, path: string) =>
  path.split('.').reduce((part, name) => (part as Record<string, unknown> | undefined)?.[name], value);

/** GitHub and Slack may put their JSON into a form's field `payload`. */
function jsonOf({ body, headers }: IncomingCall): string {
  const text = body.toString().replace(/^\uFEFF/, '');
  if (!isForm(headers['content-type'])) return text;
  const form = new URLSearchParams(text);
  return form.get('payload') ?? JSON.stringify(Object.fromEntries(form));
}

/** Gives the text or the number at a path such as `event.id`. The body is parsed at the first use, and may be anything. */
export function fieldsOf(call: IncomingCall): (path: string | undefined) => string | undefined {
  let parsed: unknown;
  return (path) => {
    if (!path) return undefined;
    try {
      const value = at((parsed ??= JSON.parse(jsonOf(call)) as unknown), path);
      if (typeof value !== 'number') return typeof value === 'string' && value ? value : undefined;
      // Rounded, two large ids could pass for one.
      return Number.isSafeInteger(value) ? String(value) : stringifyJson(at(parseCarriedJson(jsonOf(call)), path));
    } catch {
      parsed ??= {};
      return undefined;
    }
  };
}

export type Fields = ReturnType<typeof fieldsOf>;
type AnyScheme = SourceCredentials['scheme'];

export function idOf(scheme: AnyScheme, { headers }: IncomingCall, field: Fields): string | undefined {
  if (scheme === 'none') return undefined;
  const { id_header, id_field } = describe(scheme);
  return (id_header && headers[nameIn(scheme, headers, id_header)]) || field(id_field);
}

function partsOfType(scheme: AnyScheme, { headers }: IncomingCall, field: Fields): (string | undefined)[] {
  if (scheme === 'none') return [];
  if (scheme === 'linear') return [field('type'), field('action')];
  const { type_header, type_field } = describe(scheme);
  const inBody = field(type_field) ?? (scheme === 'slack' ? (field('type') ?? (field('command') && 'command')) : '');
  return [type_header && headers[nameIn(scheme, headers, type_header)], inBody];
}

export const typeOf = (...given: Parameters<typeof partsOfType>) =>
  toEventType(
    partsOfType(...given)
      .filter(Boolean)
      .join('.'),
  ) || UNTYPED;
