import { KB } from '../bytes.ts';
import type { DeliverySpec } from '../delivery/factory.ts';
import { iso, MINUTE } from '../time.ts';
import type { AlertDefinitions, Subject } from './definition.ts';
import { slackText, wordsOf } from './text.ts';

/** After an alert, further ones of its cause are summed for this long. */
export const QUIET_MS = 5 * MINUTE;
/** A project gets this many alerts of one type at once, and after that one in each `PACE_MS`. */
export const BURST = 3;
export const PACE_MS = MINUTE;
/** Work that could have started this long ago is late. */
export const LATE_AFTER_MS = 5 * MINUTE;

/** A summary lists no more subjects than this, and stays well within the 100 KB that web frameworks accept by default. */
export const MAX_LISTED = 100;
const MAX_LISTED_BYTES = 48 * KB;

/**
 * Alerts are stored under this origin, and the real URL is read at each attempt. That keeps the URL out of records, logs
 * and Redis. It also gives alerts a circuit breaker of their own, so that the alert about a host that is down
 * still goes out.
 */
export const ALERT_ORIGIN = 'https://alerts.invalid';
const ALERT_QUEUE = 'sendwell/alerts';

/** What an alert says of its cause. Only a summary has the last two. */
type AlertContent = Subject & { type: string; subjects?: Subject[]; subject_count?: number };

/** The documented JSON, less its text. Alerts that an older release stored have no `project_name`. */
export type AlertBody = AlertContent & { project_id: string; project_name?: string; timestamp: string };

/** The causes of one type that are due. `subjects` holds the first few, and `count` is of the incidents of all. */
export interface DueAlerts {
  type: string;
  subjects: Subject[];
  subject_count: number;
  count: number;
}

/** What alerts say beside their envelope: one for each subject if `allowed` is enough for that, or else one for all. */
export function contentsOf({ type, subjects, subject_count, count }: DueAlerts, allowed: number): AlertContent[] {
  if (subject_count <= allowed) return subjects.map((subject) => ({ type, ...subject }));
  let bytes = 0;
  const listed = subjects.filter((each) => (bytes += Buffer.byteLength(JSON.stringify(each))) <= MAX_LISTED_BYTES);
  // The first subject's fields stand where a program expects those of a lone one.
  return [{ type, ...subjects[0]!, count, subject_count, subjects: listed }];
}

export function alertSpec(
  definitions: AlertDefinitions,
  project: { id: string; name: string },
  content: AlertContent,
  now: number,
): DeliverySpec {
  const body = { ...content, project_id: project.id, project_name: project.name, timestamp: iso(now) };
  return {
    kind: 'alert',
    url: new URL(ALERT_ORIGIN),
    queue: ALERT_QUEUE,
    content_type: 'application/json',
    // With `mrkdwn`, Slack would format the asterisks and underscores in names.
    body: JSON.stringify({ ...body, text: slackText(wordsOf(definitions, body)), mrkdwn: false }),
    metadata: { type: body.type },
    max_attempts: 50,
    backoff_max_ms: 5 * MINUTE,
  };
}
