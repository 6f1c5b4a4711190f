import type { RequestFilter } from '@sendwell/sdk/index';
import { option } from './define.ts';
import { integer, keyValuePairs, pastTime } from './values.ts';

const TIME = 'An RFC 3339 time, or how long ago, such as 1h';

export const createdOptions = () => [
  option('--created-after <time>', TIME, pastTime),
  option('--created-before <time>', TIME, pastTime),
];

/** The filters other than times, which a tail also takes. */
export const matchOptions = () => [
  option('--status <list>', 'Any of scheduled, queued, delivering, succeeded, failed and cancelled, with commas'),
  option('--queue <name>', 'In this queue'),
  option('--host <host>', 'To this host, with or without a port'),
  option('--url <url>', 'To exactly this URL'),
  option('--endpoint-id <id>', 'To the endpoint with this id or key'),
  option('--tenant <tenant>', "To this tenant's endpoints"),
  option('--event-id <id>', 'Made by this event'),
  option('--event-type <type>', 'Made by events of this type'),
  option('--schedule-id <id>', 'Made by this schedule'),
  option('--api-key-id <id>', 'Created with this API key'),
  option('--dedupe-key <key>', 'With this dedupe key'),
  option('--label <label>', 'A QStash message with this label'),
  option('--response-status <status>', 'Whose latest attempt got this status', integer),
  option('--metadata <key=value>', 'With this metadata. May be repeated', keyValuePairs),
];

export const filterOptions = () => [
  option('--failing', 'Failed, or waiting after a failed attempt'),
  ...matchOptions(),
  ...createdOptions(),
  option('--completed-after <time>', TIME, pastTime),
  option('--completed-before <time>', TIME, pastTime),
];

/** Those of `options` that were given. Each flag is the API's filter of the same name. */
export function readFilter<Filter = RequestFilter>(flags: object, options = filterOptions()): Filter {
  const given = options.map((each) => [each.name().replaceAll('-', '_'), Reflect.get(flags, each.attributeName())]);
  return Object.fromEntries(given.filter(([, value]) => value !== undefined)) as Filter;
}
