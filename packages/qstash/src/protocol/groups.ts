import { invalid } from '@sendwell/core/errors';
import { text } from '@sendwell/core/fields';
import { z } from 'zod';
import type { Endpoint } from './message.ts';

export const MAX_ENDPOINTS = 100;
const TOO_MANY = `A URL group holds at most ${MAX_ENDPOINTS} endpoints`;

const name = z.preprocess((given) => (given === '' || given === null ? undefined : given), text(128).optional());
const url = z.string().trim();

const listOf = <Item extends z.ZodType>(item: Item) =>
  z.strictObject({ endpoints: z.array(item).min(1, 'Must not be empty').max(MAX_ENDPOINTS, TOO_MANY) });

export const endpointsToAdd = listOf(z.strictObject({ name, url }));

export const endpointsToRemove = listOf(
  z.strictObject({ name, url: url.nullish() }).refine((given) => given.name ?? given.url, 'Give a name or a url'),
);

/** QStash takes a value by itself or in a list. */
export const defaultHeaders = z.strictObject({
  headers: z.record(
    z.string().regex(/^(upstash-.+|content-type)$/i, 'Must be an Upstash-* option, or Content-Type'),
    z.union([z.string(), z.array(z.string()).transform((values) => values.join(', '))]),
  ),
});

type Match = { name?: string; url?: string | null };

export const withoutEndpoints = (endpoints: Endpoint[], matches: Match[]) =>
  endpoints.filter(
    (each) => !matches.some((match) => match.url === each.url || (match.name && match.name === each.name)),
  );

/** A new endpoint replaces any that has its name or its URL. */
export function withEndpoints(endpoints: Endpoint[], added: Endpoint[]): Endpoint[] {
  const all = added.reduce((kept, each) => [...withoutEndpoints(kept, [each]), each], endpoints);
  if (all.length > MAX_ENDPOINTS) throw invalid({ endpoints: [TOO_MANY] });
  return all;
}
