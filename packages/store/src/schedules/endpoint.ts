// A schedule holds its endpoint's id, so that it keeps the endpoint when that gets another key. When the endpoint is
// deleted, the schedule passes to the one that has its last key.
import { sealTemplate, type ScheduleHead } from '@sendwell/core/schedules/model';
import type { RequestTemplate } from '@sendwell/core/schedules/request-template';
import { findTargets } from '@sendwell/endpoints/store/endpoints/targets';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../open.ts';

const LAST_KEY = 'SELECT key FROM deleted_endpoint_key WHERE project_id = $1 AND endpoint_id = $2';

/** The endpoint that a schedule with this id or key sends to. */
export async function findScheduleEndpoint(sql: Sql, projectId: string, name: string) {
  const find = async (idOrKey: string) => (await findTargets(sql, projectId, [idOrKey])).get(idOrKey);
  const named = await find(name);
  if (named) return named;
  const [deleted] = await sql.query<{ key: string }>(LAST_KEY, [projectId, name]);
  return deleted && find(deleted.key);
}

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
