import { REDACTED } from '@sendwell/core/delivery/excerpt';
import { stringifyJson } from '@sendwell/core/json';
import type { Comparison, Section } from '@sendwell/http/apply/section';
import { z } from 'zod';

const MAX_SHOWN = 200;

const shownValue = z.string().describe(`As JSON, cut after ${MAX_SHOWN} characters. [REDACTED] stands for a secret`);

const change = z
  .object({
    section: z.string(),
    key: z.string(),
    action: z.enum(['create', 'update', 'delete']),
    fields: z.array(z.object({ name: z.string(), from: shownValue, to: shownValue })).describe('Of an update'),
  })
  .meta({ model: 'ConfigChange' });

export const applyResult = z.object({
  changes: z.array(change),
  count: z.int().describe('The number of changes'),
  unchanged: z.int().describe('The entries that already matched'),
  dry_run: z.boolean(),
});

export type Change = z.output<typeof change>;

function shown(json: string, isSecret: boolean): string {
  if (isSecret && json !== 'null') return REDACTED;
  return json.length > MAX_SHOWN ? `${json.slice(0, MAX_SHOWN)}…` : json;
}

/** Undefined if the thing already matches. */
export function changeOf(
  { name: section, secretFields }: Section,
  { key, before, after }: Comparison,
): Change | undefined {
  if (!before) return { section, key, action: 'create', fields: [] };
  const fields = Object.keys({ ...after, ...before }).flatMap((name) => {
    const [from, to] = [stringifyJson(before[name] ?? null), stringifyJson(after[name] ?? null)];
    const isSecret = secretFields?.includes(name) ?? false;
    return from === to ? [] : { name, from: shown(from, isSecret), to: shown(to, isSecret) };
  });
  return fields.length > 0 ? { section, key, action: 'update', fields } : undefined;
}
