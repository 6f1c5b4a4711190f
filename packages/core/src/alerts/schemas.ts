import { z } from 'zod';
import { timestamp } from '../fields.ts';
import { restricted } from '../projects/scopes.ts';
import { REQUEST_STATUSES } from '../requests/objects.ts';

export const alertsInput = z.strictObject({
  url: z.string().describe("Such as a Slack incoming webhook. It follows the rules of a request's url"),
});

export const sentAlert = z
  .object({
    id: z.string().describe('GET /v1/deliveries/{id} shows its attempts'),
    type: z.string(),
    status: z.enum(REQUEST_STATUSES),
    response_status: z.int().nullable(),
    error_message: z.string().nullable().describe('Why it failed for good'),
    response_excerpt: restricted(z.string())
      .nullable()
      .describe("The receiver's reason for refusing it, less any echo of the URL"),
    created_at: timestamp,
  })
  .meta({ model: 'SentAlert' });

export const alertsObject = z
  .object({
    url: restricted(z.string()).describe('The origin, followed by /[REDACTED]. The whole URL is never shown'),
    updated_at: timestamp,
    recent: z.array(sentAlert).describe('The latest 10 alerts, newest first'),
  })
  .meta({ model: 'AlertSettings' });

export const deletedAlerts = z.object({ deleted: z.literal(true) });
