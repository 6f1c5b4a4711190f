import type { Status } from '@sendwell/core/delivery/model';
import { invalid } from '@sendwell/core/errors';
import type { SpecContext } from '@sendwell/core/requests/spec';
import type { ScheduleDefinition, ScheduleHead } from '@sendwell/core/schedules/model';
import { type Timing, timingSchema } from '@sendwell/core/schedules/timing';
import { SECOND } from '@sendwell/core/time';
import { z } from 'zod';
import { resourceName } from './flow.ts';
import { type Message, type Publish, readMessage } from './message.ts';
import { labelFields, limitFields, sentHeaders } from './objects.ts';
import { bodyFields } from './redaction.ts';

/** What a schedule publishes at each run, as plain JSON. */
export interface MessageTemplate extends Omit<Message, 'body'> {
  scheduleId: string;
  /** As given, with any `CRON_TZ=`. */
  cron: string;
  bodyBase64: string;
}

export const messageOf = (template: MessageTemplate): Message => ({
  ...template,
  body: Buffer.from(template.bodyBase64, 'base64'),
});

function readCron(cron: string): Timing {
  const [, timezone, expression] = /^(?:(?:CRON_)?TZ=(\S*)\s*)?(.*)$/is.exec(cron)!;
  const result = timingSchema.safeParse({ type: 'cron', expression, timezone });
  if (!result.success) throw invalid({ 'upstash-cron': result.error.issues.map((issue) => issue.message) });
  return result.data;
}

/** `newId` names a schedule that the caller has not named. */
export function readSchedule(publish: Publish, newId: string, context: SpecContext) {
  const { headers } = publish;
  const cron = headers.take('upstash-cron', z.string());
  if (cron === undefined) throw invalid({ 'upstash-cron': ['Required'] });
  const scheduleId = headers.take('upstash-schedule-id', resourceName) ?? newId;
  const queueName = headers.take('upstash-queue-name', resourceName);
  for (const name of ['upstash-not-before', 'upstash-deduplication-id', 'upstash-content-based-deduplication']) {
    headers.take(name, z.never('Does not apply to a schedule'));
  }
  const { body, ...message } = readMessage({ ...publish, queueName }, context);
  const template: MessageTemplate = { ...message, scheduleId, cron, bodyBase64: body.toString('base64') };
  return {
    key: scheduleId,
    name: scheduleId,
    kind: 'message',
    timing: readCron(cron),
    missed_runs: 'latest',
    overlap: 'allow',
    url: message.destination,
    retry: message.options.retries,
    template,
  } satisfies ScheduleDefinition;
}

const RUN_STATES: Partial<Record<Status, string>> = { succeeded: 'SUCCESS', failed: 'FAIL', cancelled: 'FAIL' };

export function viewSchedule(row: ScheduleHead, template: MessageTemplate, lastRun: { id: string; status: Status }[]) {
  const { options, body } = messageOf(template);
  return {
    scheduleId: template.scheduleId,
    cron: template.cron,
    destination: template.destination,
    method: options.method,
    header: sentHeaders(options.headers, options.contentType, options.redact),
    ...bodyFields(body, options.redact?.body),
    retries: options.retries,
    retryDelayExpression: options.retryDelay,
    delay: options.delayMs && options.delayMs / SECOND,
    callback: options.callback?.url,
    failureCallback: options.failureCallback?.url,
    queueName: template.queueName,
    callerIP: template.callerIp,
    flowControlKey: options.flow?.key,
    ...limitFields(options.flow?.limits),
    ...labelFields(options.labels),
    createdAt: row.created_at.getTime(),
    isPaused: row.next_run_at === null,
    nextScheduleTime: row.next_run_at?.getTime(),
    lastScheduleTime: row.last_run_at?.getTime(),
    lastScheduleStates: Object.fromEntries(lastRun.map(({ id, status }) => [id, RUN_STATES[status] ?? 'IN_PROGRESS'])),
  };
}
