// A schedule holds its endpoint's id, so that it keeps the endpoint when that gets another key. When the endpoint is
// deleted, the schedule passes to the one that has its last key.
import { type ScheduleHead, sealTemplate } from '@sendwell/core/schedules/model';
import type { RequestTemplate } from '@sendwell/core/schedules/request-template';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';

const REBIND = 'UPDATE schedule SET template = $3, url = $4 WHERE id = $1 AND updated_at = $2';

/** Stores the template that names the successor, unless the schedule has been edited since it was read. */
export async function rebindSchedule(
  sql: Sql,
  { keyring }: Store,
  { id, project_id, updated_at }: ScheduleHead,
  template: RequestTemplate,
  url: URL,
): Promise<void> {
  await sql.query(REBIND, [id, updated_at, sealTemplate(keyring, project_id, template), url.href]);
}
