import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';

export const NOUNS: Record<Kind, string> = {
  request: 'request',
  job: 'job',
  callback: 'callback',
  message: 'QStash message',
  message_callback: 'QStash callback',
  step: 'workflow step',
  step_callback: 'workflow callback',
  alert: 'alert',
};

/** Only its run can cancel such a delivery or send it again. */
export const isOfRun = (kind: string | undefined) => kind === 'step' || kind === 'step_callback';

/** By the prefix of an id. */
const LISTS: Record<string, string> = {
  ...Object.fromEntries(Object.values(ID_PREFIX).map((prefix) => [prefix, '/deliveries'])),
  run: '/runs',
  ep: '/endpoints',
  evt: '/events',
  src: '/sources',
  sch: '/schedules',
  prj: '/projects',
};

const listPathOfId = (id: string) => LISTS[/^([a-z]{2,3})_[0-9a-z]+$/.exec(id)?.[1] ?? ''];

export const pathOfId = (id: string) => listPathOfId(id) && `${listPathOfId(id)}/${id}`;
