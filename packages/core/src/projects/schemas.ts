import { z } from 'zod';
import { instant, integer, text, timestamp, word } from '../fields.ts';
import { DEFAULT_SCOPES, SCOPES } from './scopes.ts';

const planInput = z
  .strictObject({
    monthly_requests: integer(0, Number.MAX_SAFE_INTEGER).nullish(),
    max_schedules: integer(0, 1_000_000_000).nullish(),
    max_unfinished: integer(0, 10_000_000)
      .nullish()
      .describe('Requests, jobs and messages that are waiting or under way'),
    calls_per_second: integer(1, 1_000_000).nullish().describe('Each api process counts by itself'),
    history_retention_days: integer(1, 36_500).nullish(),
  })
  .meta({ model: 'PlanInput' });

export type PlanInput = z.output<typeof planInput>;

export const projectInput = z.strictObject({ name: text(200), plan: planInput.nullish() });

export const projectPatch = z.strictObject({
  name: text(200).nullish(),
  plan: planInput.nullish().describe('An omitted limit is kept, and null clears one'),
});

export const apiKeyInput = z.strictObject({
  name: text(200).nullish(),
  scopes: z
    .array(word(SCOPES))
    .min(1, 'Give at least one scope')
    .transform((given) => SCOPES.filter((scope) => given.includes(scope)))
    .nullish()
    .describe(`Default ${DEFAULT_SCOPES.join(', ')}`),
  expires_at: instant.nullish().describe('When it stops working. By default, never'),
});

export const rotationInput = z.strictObject({ secret: word(['webhook', 'assertion']).nullish() });

const planObject = z
  .object({
    monthly_requests: z.int().nullable(),
    max_schedules: z.int().nullable(),
    max_unfinished: z.int().nullable(),
    calls_per_second: z.int().nullable(),
    history_retention_days: z.int(),
  })
  .meta({ model: 'Plan' });

export const projectObject = z
  .object({ id: z.string(), name: z.string(), plan: planObject, created_at: timestamp })
  .meta({ model: 'Project' });

const shownOnce = { api_key: z.string().nullable().describe('Shown once: null when an idempotent call is repeated') };

export const createdProject = projectObject.extend(shownOnce).meta({ model: 'CreatedProject' });

export const apiKeyObject = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    last_four: z.string(),
    scopes: z.array(z.enum(SCOPES)),
    created_at: timestamp,
    expires_at: timestamp.nullable(),
    last_used_at: timestamp.nullable().describe('At most a minute behind'),
    revoked_at: timestamp.nullable(),
  })
  .meta({ model: 'ApiKey' });

export const createdApiKey = apiKeyObject.extend(shownOnce).meta({ model: 'CreatedApiKey' });

export const deletedObject = z.object({ id: z.string(), deleted: z.literal(true) }).meta({ model: 'Deleted' });

export const deletedByName = z.object({ name: z.string(), deleted: z.literal(true) }).meta({ model: 'DeletedByName' });

export const secretPair = z.object({ current: z.string(), previous: z.string().nullable() });

export const signingSecretsObject = secretPair.extend({ assertion: secretPair }).meta({ model: 'SigningSecrets' });

const meter = z.object({ used: z.int(), limit: z.int().nullable() }).meta({ model: 'Meter' });

export const usageObject = z
  .object({
    project_id: z.string(),
    plan: planObject,
    period_start: timestamp,
    resets_at: timestamp,
    monthly_requests: meter,
    schedules: meter,
  })
  .meta({ model: 'Usage' });

export type Plan = z.output<typeof planObject>;
