import { z } from 'zod';
import { timestamp } from '../fields.ts';
import { restricted } from '../projects/scopes.ts';
import { REQUEST_STATUSES } from '../requests/objects.ts';
import type { AlertDefinition, AlertDefinitions } from './definition.ts';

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

const [text, optionalText] = [z.string(), z.string().nullable()];

const endpoint = z
  .object({ id: text, tenant: optionalText, key: optionalText, name: optionalText, host: text })
  .meta({ model: 'EndpointLabel' });

function bodyOf([type, { facts }]: [string, AlertDefinition]) {
  const subject = facts.extend({
    count: z.int().describe('How many incidents it stands for'),
    endpoint: endpoint.optional().describe('If it concerns one'),
  });
  return subject
    .extend({
      type: z.literal(type),
      project_id: text,
      project_name: text,
      timestamp,
      text: text.describe('The alert in a sentence, escaped for Slack'),
      mrkdwn: z.literal(false),
      subjects: z.array(subject).optional().describe('In a summary of several causes, the first of them'),
      subject_count: z.int().optional().describe('In a summary, the number of causes'),
    })
    .meta({ model: `${type.replace(/(?:^|\.)(\w)/g, (_, first: string) => first.toUpperCase())}Alert` });
}

/** What an alert of any of these types says. */
export const alertBody = (definitions: AlertDefinitions) =>
  z.xor(Object.entries(definitions).map(bodyOf)).meta({ model: 'Alert' });
