// The keys under which the lists find an outcome. Each is a `list_key` of one value.
import type { Status } from '@sendwell/core/delivery/model';
import { laneOfEndpoint } from './endpoint-lane.ts';

/** Most deliveries succeed with a 200. One value stands for both that status and that response, to save an index entry. */
const SUCCEEDED_200 = 'succeeded 200';
const IS_SUCCEEDED_200 = `status = 'succeeded' AND response_status = 200`;

export const KEY_COLUMNS = 'status_key, response_key, queue_key, host_key';

/** The values of `KEY_COLUMNS`. Only outcomes other than successes are indexed by queue and by host. */
export const keysOf = (host: string) => `
  list_key(project_id, id, CASE WHEN ${IS_SUCCEEDED_200} THEN '${SUCCEEDED_200}' ELSE status::text END),
  CASE WHEN NOT (${IS_SUCCEEDED_200}) THEN list_key(project_id, id, response_status::text) END,
  CASE WHEN status <> 'succeeded' THEN list_key(project_id, id, queue) END,
  CASE WHEN status <> 'succeeded' THEN list_key(project_id, id, ${host}) END`;

/** A column of `outcome` that has an index, and the values to look up in it. */
export type Lookup = [column: string, values: unknown[]];

/** The values of `status_key` that cover these statuses. */
export const statusValues = (statuses: readonly Status[]): string[] =>
  statuses.flatMap((status) => (status === 'succeeded' ? [status, SUCCEEDED_200] : status));

export const byStatus = (statuses: Status[]): Lookup => ['status_key', statusValues(statuses)];

/** Together these hold every outcome that has one of the responses and one of the statuses. */
export function byResponse(responses: (string | number)[], statuses: Status[]): Lookup[] {
  const lookups: Lookup[] = [['response_key', responses]];
  if (statuses.includes('succeeded') && responses.map(Number).includes(200))
    lookups.push(['status_key', [SUCCEEDED_200]]);
  return lookups;
}

/** The stored host of every origin that is no URL. A list by host reads those outcomes too. */
export const NO_HOST = laneOfEndpoint('');
