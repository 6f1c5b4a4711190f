// What an alert of each type says.
import { z } from 'zod';
import { timestamp } from '../fields.ts';

const [text, optionalText] = [z.string(), z.string().nullable()];

export const FACTS = {
  'deliveries.failed': z.object({
    latest: z.object({ id: text, origin: text, queue: text, reason: text, error: text }),
  }),
  'destination.down': z.object({ origin: text, down_since: timestamp, error: text }),
  'destination.recovered': z.object({ origin: text, down_since: timestamp }),
  'endpoint.disabled': z.object({ endpoint_id: text, name: optionalText, tenant: optionalText, reason: text }),
  'schedule.failed': z.object({ schedule_id: text, name: text, key: optionalText, run_at: timestamp, error: text }),
  'source.refusing': z.object({ source_id: text, key: text, refused: z.int(), reason: text }),
  'backlog.late': z.object({ queue: text, origin: text, late_seconds: z.number() }),
  'plan.exhausted': z.object({ resource: text, limit: z.int(), resets_at: timestamp.nullable() }),
  test: z.object(),
};

const endpoint = z
  .object({ id: text, tenant: optionalText, key: optionalText, name: optionalText, host: text })
  .meta({ model: 'EndpointLabel' });

function bodyOf([type, facts]: [string, z.ZodObject]) {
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

export const alertBody = z.xor(Object.entries(FACTS).map(bodyOf)).meta({ model: 'Alert' });
