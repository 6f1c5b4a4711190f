import { z } from 'zod';
import { key, timestamp } from '../fields.ts';
import { paging } from '../paging.ts';

export const AUDIT_PREFIX = 'aud';

/** Who makes a call. */
const actorObject = z.object({
  type: z.enum(['key', 'admin', 'tenant']),
  id: z.string().nullable().describe("The key's id, or the tenant who used the portal"),
  name: z.string().nullable().describe("The key's name, the tenant, or admin"),
});

/** Anyone with the scope `read` sees these, so they never hold a body, a header value, a URL of the input or a secret. */
const auditDetails = z.object({
  fields: z.array(z.string()).optional().describe('The names of the fields that the call gave'),
  filter: z.record(z.string(), z.unknown()).optional().describe('Of a bulk call'),
  count: z.int().optional().describe('How many a bulk call changed'),
  created_id: z.string().optional().describe('What the call made from the resource, such as a replay or a key'),
  scopes: z.array(z.string()).optional().describe('Of the key that was made or revoked'),
  link_id: z.string().optional().describe('The portal link that a tenant used'),
  unconfirmed: z.literal(true).optional().describe('The call is under way, or was cut short. It may have taken effect'),
});

export const auditEntry = z
  .object({
    id: z.string(),
    created_at: timestamp,
    actor: actorObject,
    action: z.string().describe("The route's operationId, such as cancelRequest. Those of /v2 begin with qstash"),
    method: z.string(),
    path: z.string(),
    resource_id: z.string().nullable().describe('The id or name of what was changed or read'),
    details: auditDetails,
    request_id: z.string().describe('The X-Request-Id of the call'),
  })
  .meta({ model: 'AuditEntry' });

export const auditFilter = z.strictObject({
  actor_id: key.optional(),
  resource_id: key.optional(),
  ...paging(AUDIT_PREFIX),
});

export type Actor = z.output<typeof actorObject>;
export type AuditDetails = z.output<typeof auditDetails>;
export type AuditEntry = z.output<typeof auditEntry>;
export type AuditFilter = z.output<typeof auditFilter>;
