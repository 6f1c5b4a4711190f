import { QSTASH_FILTERS } from '../qstash/filters.ts';
import type { FilterLabels } from '../ui/filter-bar.tsx';

export type Filter = Record<string, string>;

/** The API's statuses, and two views that the address names like a status. */
export const VIEWS = ['failing', 'failed', 'retrying', 'scheduled', 'queued', 'delivering', 'succeeded', 'cancelled'];

/** The filter of an address, as the API takes it. */
export function apiFilter({ status, ...rest }: Filter): Filter {
  if (status === 'failing') return { ...rest, failing: 'true' };
  if (status === 'retrying') return { ...rest, failing: 'true', status: 'scheduled,queued' };
  return status ? { ...rest, status } : rest;
}

const OF_REQUEST = {
  queue: 'Queue',
  dedupe_key: 'Dedupe key',
  endpoint_id: 'Endpoint',
  tenant: 'Tenant',
  event_type: 'Event type',
  event_id: 'Event',
};

const OF_KIND: Record<string, FilterLabels> = {
  all: { ...OF_REQUEST, label: 'Label' },
  request: OF_REQUEST,
  job: { operation_id: 'Operation', user_id: 'User', original_request_id: 'Chain', parent_job_id: 'Parent job' },
  message: { label: 'Label', ...QSTASH_FILTERS },
};

export const labelsOf = (kind = 'all'): FilterLabels => ({
  host: 'Host',
  url: 'URL',
  response_status: 'Response',
  metadata: 'Metadata',
  schedule_id: 'Schedule',
  api_key_id: 'API key',
  ...OF_KIND[kind],
  created_after: 'Created after',
  created_before: 'Created before',
  completed_after: 'Ended after',
  completed_before: 'Ended before',
});
