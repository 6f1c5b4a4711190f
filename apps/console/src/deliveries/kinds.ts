import { QSTASH_FILTERS } from '../qstash/filters.ts';
import type { FilterLabels } from '../ui/filter-bar.tsx';

/** A kind of delivery that is listed and shown in the shape of a request. */
export interface Kind {
  /** The path of its list in the console. */
  path: string;
  /** As the API names it. */
  name?: string;
  noun: string;
  title: string;
  about: string;
  filters: FilterLabels;
}

const TARGET = { host: 'Host', url: 'URL', response_status: 'Response', metadata: 'Metadata' };

const TIMES = {
  created_after: 'Created after',
  created_before: 'Created before',
  completed_after: 'Ended after',
  completed_before: 'Ended before',
};

/** By the prefix of their ids. */
export const KINDS = {
  req: {
    path: '/requests',
    name: 'request',
    noun: 'request',
    title: 'Requests',
    about: 'Everything sent through /v1, and the runs of schedules.',
    filters: {
      ...TARGET,
      queue: 'Queue',
      dedupe_key: 'Dedupe key',
      schedule_id: 'Schedule',
      endpoint_id: 'Endpoint',
      tenant: 'Tenant',
      event_type: 'Event type',
      event_id: 'Event',
      ...TIMES,
    },
  },
  cbk: {
    path: '/callbacks',
    name: 'callback',
    noun: 'callback',
    title: 'Callbacks',
    about: 'Reports of how a request ended, sent to its callback_url or failure_callback_url.',
    filters: { ...TARGET, ...TIMES },
  },
  msg: {
    path: '/messages',
    name: 'message',
    noun: 'message',
    title: 'QStash messages',
    about: 'Everything published through /v2.',
    filters: { ...TARGET, label: 'Label', schedule_id: 'Schedule', ...QSTASH_FILTERS, ...TIMES },
  },
  mcb: {
    path: '/message-callbacks',
    name: 'message_callback',
    noun: 'callback',
    title: 'QStash callbacks',
    about: 'Reports of the attempts of QStash messages.',
    filters: { ...TARGET, ...TIMES },
  },
} satisfies Record<string, Kind>;

/** Each row of its list leads to the page of its own kind. Its own detail page is for workflow steps and alerts. */
export const ALL_KINDS: Kind = {
  path: '/deliveries',
  noun: 'delivery',
  title: 'All deliveries',
  about: 'Requests, jobs, callbacks and QStash messages together.',
  filters: { ...TARGET, schedule_id: 'Schedule', ...TIMES },
};

const LISTS: Record<string, { path: string }> = {
  ...KINDS,
  stp: ALL_KINDS,
  scb: ALL_KINDS,
  alr: ALL_KINDS,
  run: { path: '/runs' },
  job: { path: '/jobs' },
  ep: { path: '/endpoints' },
  evt: { path: '/events' },
  sch: { path: '/schedules' },
  prj: { path: '/projects' },
};

const listPathOfId = (id: string) => LISTS[/^([a-z]{2,3})_[0-9a-z]+$/.exec(id)?.[1] ?? '']?.path;

export const pathOfId = (id: string) => listPathOfId(id) && `${listPathOfId(id)}/${id}`;
