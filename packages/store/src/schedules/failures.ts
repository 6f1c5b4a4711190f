import type { Incident } from '@sendwell/core/alerts/built-in';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import { iso } from '@sendwell/core/time';
import type { Store } from '../db/store.ts';
import { raiseAlerts } from '../engine/raise-alerts.ts';
import { KEY_ID } from './due.ts';

type Named = Pick<ScheduleHead, 'id' | 'project_id' | 'name' | 'key'>;

/** The incident of a run that could not be made. */
export const runFailure = ({ id, project_id, name, key }: Named, at: number, error: string): Incident => ({
  project_id,
  type: 'schedule.failed',
  subject: id,
  facts: { schedule_id: id, name, key, run_at: iso(at), error },
});

// A deliverer that had the key would have fired these by now.
const UNREADABLE = `
  SELECT id, project_id, name, key, next_run_at FROM (
    SELECT * FROM schedule WHERE next_run_at < now() - interval '1 minute' ORDER BY next_run_at LIMIT 1000
  ) AS overdue WHERE ${KEY_ID} <> ALL ($1)`;

/** Raises an alert for the schedules that wait for a deliverer with their encryption key. */
export async function noteUnreadableSchedules({ db, keyring }: Store): Promise<void> {
  const overdue = await db.query<Named & { next_run_at: Date }>(UNREADABLE, [keyring.keyIds]);
  const error = 'No deliverer has the encryption key that it was saved with';
  await raiseAlerts(
    db,
    overdue.map((schedule) => runFailure(schedule, schedule.next_run_at.getTime(), error)),
  );
}
