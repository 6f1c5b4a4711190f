import { z } from 'zod';
import { text } from '../fields.ts';

const MAX_TYPE_LENGTH = 128;
const TYPE = /^\w[\w.:/-]*$/;

const typeText = z.string().trim().max(MAX_TYPE_LENGTH, `At most ${MAX_TYPE_LENGTH} characters`);

export const tenantName = text(256);

export const eventTypeName = typeText.regex(
  TYPE,
  'Must be a name such as invoice.paid, made of letters, digits and . _ - : /',
);

/** The nearest name to what a provider calls a type, such as `Push_Hook` for "Push Hook". It may be empty. */
export const toEventType = (given: string) =>
  given
    .slice(0, MAX_TYPE_LENGTH)
    .replace(/[^\w.:/-]+/g, '_')
    .replace(/^\W+/, '');

export const eventTypePattern = typeText.refine(
  (pattern) => pattern === '*' || TYPE.test(pattern.replace(/\.\*$/, '')),
  'Must be a name such as invoice.paid, a group such as invoice.*, or *',
);

/** `invoice.*` matches every type that starts with `invoice.`, however many parts follow. */
export const matchesType = (patterns: string[], type: string) =>
  patterns.some((pattern) => (pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : pattern === type));
