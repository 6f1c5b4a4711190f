import { z } from 'zod';
import * as field from '../fields.ts';
import { BAD_CURSOR } from '../paging.ts';
import { tenantName } from '../requests/names.ts';

export const STAT_STEPS = ['hour', 'day', 'month'] as const;
export const STATS_KEPT_MONTHS = 13;
const MAX_ITEMS = 20_000;

/** The last item of a page. */
const position = z.tuple([z.iso.datetime(), tenantName.or(z.literal(''))]);

export const statsCursor = ({ start, tenant }: Stat) =>
  Buffer.from(JSON.stringify([start, tenant ?? ''])).toString('base64url');

const cursor = z.string().transform((text, context) => {
  try {
    return position.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
  } catch {
    context.addIssue(BAD_CURSOR);
    return z.NEVER;
  }
});

export const statsFilter = z.strictObject({
  from: field.instantText.optional().describe('The step that holds this time is the first. Default 7 days ago'),
  to: field.instantText.optional().describe('Steps that start at this time or later are left out'),
  step: field.word(STAT_STEPS).default('day').describe('In UTC'),
  tenant: tenantName.optional(),
  endpoint_id: field.key.optional().describe("An endpoint's id or key"),
  group_by: field.word(['tenant']).optional().describe('Gives an item for each tenant in each step'),
  limit: field.integerText(1, MAX_ITEMS).default(MAX_ITEMS),
  cursor: cursor.optional(),
});

export const statObject = z
  .object({
    start: field.timestamp,
    tenant: z.string().nullable().optional().describe('With group_by. Null stands for the deliveries that have none'),
    accepted: z.int().describe('Deliveries that were made in this step, replays included'),
    succeeded: z.int(),
    failed: z.int().describe('Deliveries that failed for good'),
    attempts: z.int(),
  })
  .meta({ model: 'Stat' });

export type StatsFilter = z.output<typeof statsFilter>;
export type Stat = z.output<typeof statObject>;
