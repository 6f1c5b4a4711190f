// An alert in words. Every value that a user, a tenant or a receiver chose goes through `quote`.
import type { AlertBody, AlertType, Subject } from './alert.ts';

type Quote = (value: string) => string;

/** These keep the longest text under Discord's 2,000 characters. */
const MAX_VALUE_LENGTH = 160;
const NAMED_IN_SUMMARY = 3;

const SUMMARIES: Partial<Record<AlertType, string>> = {
  'destination.down': 'destinations went down, and their work is held until they answer again',
  'destination.recovered': 'destinations are back, and their work is going out again',
  'endpoint.disabled': 'endpoints were disabled',
  'schedule.failed': 'schedules could not make a run',
  'source.refusing': 'sources are refusing every call',
  'plan.exhausted': 'limits of the plan are refusing new work',
};

function oneShortLine(value: string): string {
  const line = value.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ');
  return line.length > MAX_VALUE_LENGTH ? `${line.slice(0, MAX_VALUE_LENGTH).replace(/\p{Cs}$/u, '')}…` : line;
}

function nameOf(subject: Subject, quote: Quote): string {
  const endpoint = (name: string, tenant: string | null) =>
    `the endpoint ${quote(name)}${tenant === null ? '' : ` of ${quote(tenant)}`}`;
  if (subject.endpoint) {
    const { id, key, name, tenant, host } = subject.endpoint;
    return `${endpoint(key ?? name ?? id, tenant)} at ${quote(host)}`;
  }
  if ('endpoint_id' in subject) return endpoint(subject.name ?? subject.endpoint_id, subject.tenant);
  if ('schedule_id' in subject)
    return `the schedule ${quote(subject.name)} (${quote(subject.key ?? subject.schedule_id)})`;
  if ('source_id' in subject) return `the source ${quote(subject.key)}`;
  if ('resource' in subject) return `the plan's ${subject.resource}`;
  if ('latest' in subject) return quote(subject.latest.origin);
  return 'origin' in subject ? quote(subject.origin) : '';
}

function sentenceOf(alert: AlertBody, quote: Quote): string {
  if (alert.subjects) {
    const names = alert.subjects.slice(0, NAMED_IN_SUMMARY).map((subject) => nameOf(subject, quote));
    const others = alert.subject_count! - names.length;
    return `${alert.subject_count} ${SUMMARIES[alert.type]}: ${names.join(', ')}${others > 0 ? ` and ${others} more` : ''}`;
  }
  const { count } = alert;
  const name = nameOf(alert, quote);
  const opening = name.replace(/^the /, 'The ');
  switch (alert.type) {
    case 'deliveries.failed': {
      const lead = count === 1 ? 'A delivery failed for good:' : `${count} deliveries failed for good. The latest is`;
      return `${lead} ${alert.latest.id} to ${name} (${quote(alert.latest.error)})`;
    }
    case 'destination.down': {
      const state = count === 1 ? 'is down' : `went down ${count} times`;
      return `${opening} ${state} (${quote(alert.error)}). Its work is held until it answers again`;
    }
    case 'destination.recovered':
      return `${opening} is back, and its work is going out again`;
    case 'endpoint.disabled':
      return `${opening} was disabled (${quote(alert.reason)})`;
    case 'schedule.failed':
      return `${opening} could not make its run of ${alert.run_at} (${quote(alert.error)})`;
    case 'source.refusing':
      return `${opening} has refused its last ${alert.refused} calls (${quote(alert.reason)})`;
    case 'backlog.late': {
      const queue = alert.endpoint ? '' : ` in the queue ${quote(alert.queue)}`;
      return `Work for ${name}${queue} has been ready to start for ${Math.floor(alert.late_seconds / 60)} minutes`;
    }
    case 'plan.exhausted':
      return `New work is being refused, because ${name} is ${alert.limit}`;
    case 'test':
      return 'This is a test. Alerts will arrive here';
  }
}

function textOf(alert: AlertBody, escape: Quote): string {
  // A destination's error is null if it is not known.
  const quote = (value: string | null) => escape(oneShortLine(value || 'unknown'));
  return `Sendwell, project ${quote(alert.project_name ?? alert.project_id)}: ${sentenceOf(alert, quote)}.`;
}

/** For the API, whose callers do their own escaping. */
export const unescapedText = (alert: AlertBody) => textOf(alert, (value) => value);

/** Slack reads mentions and links between angle brackets, and asks for exactly these three escapes. */
export const slackText = (alert: AlertBody) =>
  textOf(alert, (value) => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'));

/**
 * Some tools find mentions and links before they read any markup, and have no escapes. Their signs become look-alikes,
 * or are split by a space of no width.
 */
const defuse = (value: string) =>
  value
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
    .replaceAll('`', 'ˋ')
    .replace(/@|:(?=\/\/)/g, '$&\u200B');

export const plainText = (alert: AlertBody) => textOf(alert, defuse);

/** No dialect of Markdown formats what is in a code span. Defusing may have made the value longer. */
export const markdownText = (alert: AlertBody) => textOf(alert, (value) => `\`${oneShortLine(defuse(value))}\``);
