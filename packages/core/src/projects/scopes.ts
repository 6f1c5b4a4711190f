import type { z } from 'zod';
import { forbidden } from '../errors.ts';

export const SCOPES = ['send', 'read', 'manage', 'payloads'] as const;

export type Scope = (typeof SCOPES)[number];

/** One scope, or a list of which any one is enough. */
export type RequiredScope = Scope | readonly [Scope, ...Scope[]];

/** What a key has unless its maker chooses. They do not include reading a request's body. */
export const DEFAULT_SCOPES: readonly Scope[] = ['send', 'read', 'manage'];

/** Who may see the bodies of jobs, schedules, QStash messages and responses. */
export const CONTENT_SCOPES = ['manage', 'payloads'] as const;

export const allows = (held: readonly Scope[], required: RequiredScope) =>
  typeof required === 'string' ? held.includes(required) : required.some((scope) => held.includes(scope));

export function requireScope(held: readonly Scope[], required: RequiredScope): void {
  if (allows(held, required)) return;
  throw forbidden(
    `This call needs a key with the scope ${[required].flat().join(' or ')}. This key has ${held.join(', ')}`,
  );
}

/** Who may move a workflow run on with an event. */
export const NOTIFY_SCOPES = ['send', 'manage'] as const;

/** The JSON Schema keyword that lists the scopes of which a key needs one to see a field. */
export const VISIBLE_TO = 'x-visible-to';

/** Marks a field of a response. On every route that returns it, other keys see `[REDACTED]` in its place. */
export const restricted = <Schema extends z.ZodType>(schema: Schema, scopes: readonly Scope[] = CONTENT_SCOPES) =>
  schema.meta({ [VISIBLE_TO]: scopes, description: `[REDACTED] unless the key has the scope ${scopes.join(' or ')}` });
