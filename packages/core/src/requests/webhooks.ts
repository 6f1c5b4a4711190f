// What Sendwell sends, as the OpenAPI document describes it to receivers.
import { z } from 'zod';
import type { AlertDefinitions } from '../alerts/definition.ts';
import { alertBody } from '../alerts/schemas.ts';
import { callbackBody } from './objects.ts';

export interface Webhook {
  summary: string;
  description: string;
  headers: z.ZodObject;
  /** Without one, the body is whatever the sender gave. */
  body?: z.ZodType;
}

export const deliveryHeaders = z.object({
  'webhook-id': z.string().describe('The same for each attempt, so use it to drop a repeat'),
  'webhook-timestamp': z.string().describe('Of this attempt, in Unix seconds'),
  'webhook-signature': z.string().describe('As in Standard Webhooks: one or more of v1,<base64>, with spaces between'),
  'sendwell-request-id': z.string().describe("The delivery's id"),
  'sendwell-attempt': z.string().describe('Counted from 1'),
  'sendwell-scheduled-at': z.string().optional().describe("For a schedule's run, its planned time"),
  traceparent: z.string().optional(),
  tracestate: z.string().optional(),
});

export const webhooksWith = (alerts: AlertDefinitions): Record<string, Webhook> => ({
  delivery: {
    summary: 'A request arrives',
    description: "It has the method, headers and body that were given, and is signed with the project's secret.",
    headers: deliveryHeaders,
  },
  callback: {
    summary: 'A request has ended',
    description: "It goes to the request's `callback_url`, and after a failure also to its `failure_callback_url`.",
    headers: deliveryHeaders,
    body: callbackBody,
  },
  alert: {
    summary: 'Something needs attention',
    description: "It goes to the project's alert URL. A chat tool's URL gets a message in that tool's format instead.",
    headers: deliveryHeaders,
    body: alertBody(alerts),
  },
});
