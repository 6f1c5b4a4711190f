import { z } from 'zod';
import { METHODS } from '../delivery/model.ts';
import { backoff, maxAttempts, timeoutSeconds, timestamp } from '../fields.ts';
import { restricted } from '../projects/scopes.ts';

export const operationSettingsSchema = z.strictObject({
  max_attempts: maxAttempts.nullish(),
  timeout_seconds: timeoutSeconds.nullish(),
  backoff: backoff.nullish(),
});

export const catalogueInputSchema = z.strictObject({
  base_url: z.string(),
  openapi: z.union([z.string(), z.record(z.string(), z.unknown())], 'Give an object, or JSON or YAML text'),
  triggers: z.record(z.string(), z.array(z.string())).nullish(),
  settings: z.record(z.string(), operationSettingsSchema.nullable()).nullish(),
});

/** All that enqueueing and delivery need to know of one background operation. */
export const operationSchema = z
  .object({
    operation_id: z.string(),
    method: z.enum(METHODS),
    path: z.string(),
    query: z.array(z.object({ name: z.string(), style: z.enum(['exploded', 'comma', 'space', 'pipe', 'deep']) })),
    max_attempts: z.int(),
    timeout_seconds: z.number(),
    backoff: z.object({ initial_ms: z.int(), max_ms: z.int() }),
  })
  .meta({ model: 'Operation' });

/** The response to `PUT` and `GET /v1/operations`: what was registered, and the targets found in it. */
export const catalogueSchema = catalogueInputSchema
  .extend({
    // A document's examples may hold real credentials.
    openapi: restricted(catalogueInputSchema.shape.openapi, ['manage']),
    operations: z.array(operationSchema),
    updated_at: timestamp,
  })
  .meta({ model: 'Catalogue' });

export type OperationSettings = z.infer<typeof operationSettingsSchema>;
export type CatalogueInput = z.input<typeof catalogueInputSchema>;
export type Operation = z.infer<typeof operationSchema>;
export type QueryStyle = Operation['query'][number]['style'];
