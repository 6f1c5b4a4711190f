import { timestamp } from '@sendwell/core/fields';
import { deliveryHeaders, type Webhook } from '@sendwell/core/requests/webhooks';
import { z } from 'zod';

export const eventWebhook: Webhook = {
  summary: 'An event arrives at an endpoint',
  description:
    "It is signed with the endpoint's secret. With `body_format: data` the body is the event's `data` alone, and a source's event has the provider's own body.",
  headers: deliveryHeaders.omit({ 'sendwell-scheduled-at': true }).extend({
    'sendwell-event-id': z.string(),
    'sendwell-test': z.literal('true').optional().describe('Marks a test of the endpoint'),
    'sendwell-received-at': z.string().optional().describe("For a source's event, when the provider called"),
  }),
  body: z.object({ type: z.string(), timestamp, data: z.unknown() }).meta({ model: 'EventBody' }),
};
