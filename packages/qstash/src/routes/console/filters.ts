// The filters of the console's lists. Each has one value, and is named as /v1 would name it.
import * as field from '@sendwell/core/fields';
import { MAX_URL_BYTES } from '@sendwell/core/guard';
import { z } from 'zod';
import type { MessageFilter } from '../../protocol/filters.ts';
import type { RunFilter } from '../../workflow/protocol/filters.ts';
import { FAILURE_STATES, RUN_STATES } from '../../workflow/protocol/model.ts';

/** /v2 takes a list of values for each filter. */
export const one = <Value>(value: z.ZodType<Value>) => value.transform((given) => [given]).optional();

const text = one(field.text(MAX_URL_BYTES));
const sender = { caller_ip: text, flow_key: text, path: text };

const common = z.strictObject({
  ...sender,
  host: text,
  label: text,
  response_status: one(field.integerText(100, 999)),
  created_after: field.instantText.optional(),
  created_before: field.instantText.optional(),
});

/** The filters of messages that /v1 lacks. */
export const qstashFields = { ...sender, url_group: text, queue_name: text, schedule: text };

export const messageQuery = common.extend(qstashFields).extend({ url: text });

export const runQuery = common.extend({
  in_dlq: z.literal('true').optional(),
  status: one(field.word(RUN_STATES)),
  name: text,
  url_prefix: text,
  step_id: text,
  failure_function: one(field.word(FAILURE_STATES)),
});

/** The dates of /v2 include their bounds. */
const commonFilter = (query: z.output<typeof common>) => ({
  callerIp: query.caller_ip,
  flowControlKey: query.flow_key,
  path: query.path,
  host: query.host,
  label: query.label,
  responseStatus: query.response_status,
  fromDate: query.created_after && query.created_after.at + 1,
  toDate: query.created_before && query.created_before.at - 1,
});

export const messageFilter = (query: z.output<typeof messageQuery>): MessageFilter => ({
  ...commonFilter(query),
  url: query.url,
  topicName: query.url_group,
  queueName: query.queue_name,
  scheduleId: query.schedule,
});

export const runFilter = (query: z.output<typeof runQuery>): RunFilter => ({
  ...commonFilter(query),
  workflowUrl: query.url_prefix,
  state: query.status,
  workflowRunId: query.name,
  messageId: query.step_id,
  failureFunctionState: query.failure_function,
});
