import type { DeliverySpec } from '../delivery/factory.ts';
import { iso, MINUTE } from '../time.ts';

/** After an alert, further ones of its cause are summed for this long. */
export const QUIET_MS = 5 * MINUTE;
/** Work that could have started this long ago is late. */
export const LATE_AFTER_MS = 5 * MINUTE;

/**
 * Alerts are stored under this origin, and the real URL is read at each attempt. That keeps the URL out of records, logs
 * and Redis. It also gives alerts a circuit breaker of their own, so that the alert about a host that is down
 * still goes out.
 */
export const ALERT_ORIGIN = 'https://alerts.invalid';
const ALERT_QUEUE = 'sendwell/alerts';

interface FactsByType {
  'deliveries.failed': { latest: { id: string; origin: string; queue: string; reason: string; error: string } };
  'destination.down': { origin: string; down_since: string; error: string };
  'destination.recovered': { origin: string; down_since: string };
  'endpoint.disabled': { endpoint_id: string; name: string | null; tenant: string | null; reason: string };
  'backlog.late': { queue: string; origin: string; late_seconds: number };
  'plan.exhausted': { resource: string; limit: number; resets_at: string | null };
  test: Record<string, never>;
}

export type AlertType = keyof FactsByType;
export type Alert<Type extends AlertType = AlertType> = { [T in Type]: { type: T; facts: FactsByType[T] } }[Type];

/** Something that happened. Those with the same project, type and subject have one cause. */
export type Incident = Alert & { project_id: string; subject: string };

function sentenceOf({ type, facts }: Alert, count: number): string {
  switch (type) {
    case 'deliveries.failed': {
      const { id, origin, error } = facts.latest;
      const lead = count === 1 ? 'A delivery failed for good:' : `${count} deliveries failed for good. The latest is`;
      return `${lead} ${id} to ${origin} (${error})`;
    }
    case 'destination.down': {
      const state = count === 1 ? 'is down' : `went down ${count} times`;
      return `${facts.origin} ${state} (${facts.error}). Its work is held until it answers again`;
    }
    case 'destination.recovered':
      return `${facts.origin} is back, and its work is going out again`;
    case 'endpoint.disabled': {
      const owner = facts.tenant === null ? '' : ` of ${facts.tenant}`;
      return `The endpoint ${facts.name ?? facts.endpoint_id}${owner} was disabled (${facts.reason})`;
    }
    case 'backlog.late': {
      const minutes = Math.floor(facts.late_seconds / 60);
      return `Work for ${facts.origin} in the queue ${facts.queue} has been ready to start for ${minutes} minutes`;
    }
    case 'plan.exhausted':
      return `New work is being refused, because the plan's ${facts.resource} is ${facts.limit}`;
    case 'test':
      return 'This is a test. Alerts will arrive here';
  }
}

/** Slack reads mentions and links between angle brackets, and asks for exactly these three escapes. */
const escapeForSlack = (text: string) =>
  text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ');

/** The delivery of an alert that stands for `count` incidents. */
export const alertSpec = (
  project: { id: string; name: string },
  alert: Alert,
  count: number,
  now: number,
): DeliverySpec => ({
  kind: 'alert',
  url: new URL(ALERT_ORIGIN),
  queue: ALERT_QUEUE,
  content_type: 'application/json',
  body: JSON.stringify({
    type: alert.type,
    text: escapeForSlack(`Sendwell, project ${project.name}: ${sentenceOf(alert, count)}.`),
    // Otherwise Slack would format the asterisks and underscores in names.
    mrkdwn: false,
    project_id: project.id,
    timestamp: iso(now),
    count,
    ...alert.facts,
  }),
  metadata: { type: alert.type },
  max_attempts: 50,
  backoff_max_ms: 5 * MINUTE,
});
