// Every read and bulk change of /v2 selects through here, and so sees only its project's messages.
import type { RequestStatus } from '@sendwell/core/requests/objects';
import { listDeliveries } from '@sendwell/store/lists/list';
import type { AnyOf, Listing } from '@sendwell/store/lists/listing';
import type { Database, Parameters } from '@sendwell/store/sql';
import type { MessageFilter } from '../protocol/filters.ts';
import { FLOW_PREFIX, QUEUE_PREFIX } from '../protocol/flow.ts';
import { flowKeysIn } from './flows.ts';

export interface Selection extends Pick<
  Listing,
  'projectId' | 'cutoff' | 'cursor' | 'limit' | 'oldestFirst' | 'where'
> {
  filter: MessageFilter;
  status?: RequestStatus[];
}

export const PATH_OF_URL = `substring(url FROM '^[^/]*//[^/]*([^?#]*)')`;

const hostsOf = (filter: MessageFilter) => filter.host?.map((host) => host.toLowerCase());
const under = (prefix: string, names: string[] | undefined) => names?.map((name) => prefix + name);

/** The values that every one of the given lists has. */
function inAll(...lists: (string[] | undefined)[]): string[] | undefined {
  const [first, ...others] = lists.filter((list) => list !== undefined).map((list) => new Set(list));
  return first && [...first].filter((value) => others.every((other) => other.has(value)));
}

const indexedValues = (filter: MessageFilter): AnyOf => ({
  id: inAll(filter.messageId, filter.messageIds, filter.dlqIds),
  url: filter.url?.map((url) => URL.parse(url)?.href ?? url),
  host: hostsOf(filter)?.map((host) => host.replace(/:\d+$/, '')),
  queue: inAll(under(QUEUE_PREFIX, filter.queueName), under(FLOW_PREFIX, filter.flowControlKey)),
  response_status: filter.responseStatus,
});

function recordConditions(filter: MessageFilter, parameters: Parameters): string[] {
  const anyOf = (expression: string, values: unknown[] | undefined) =>
    values && `${expression} = ANY (${parameters.add(values)})`;
  const hosts = hostsOf(filter);
  return [
    hosts && `(${anyOf('host', hosts)} OR ${anyOf(`split_part(url, '/', 3)`, hosts)})`,
    anyOf(PATH_OF_URL, filter.path),
    ...(['topicName', 'scheduleId', 'callerIp'] as const).map((name) => anyOf(`details->>'${name}'`, filter[name])),
  ].filter((condition) => condition !== undefined);
}

/** The ids of matching messages, with the size of each one's payload. */
export async function selectMessages(db: Database, { filter: given, status, ...listing }: Selection) {
  const filter = { ...given, flowControlKey: await flowKeysIn(db, listing.projectId, given.flowControlKey) };
  const { fromDate, toDate, label } = filter;
  return listDeliveries<{ id: string; bytes: number }>(db, {
    ...listing,
    kind: 'message',
    filter: {
      status,
      created_after: fromDate === undefined ? undefined : { at: fromDate - 1 },
      created_before: toDate === undefined ? undefined : { at: toDate + 1 },
    },
    anyOf: indexedValues(filter),
    metadata: label && [label.map((each) => JSON.stringify({ labels: [each] }))],
    whereRecord: (parameters) => recordConditions(filter, parameters),
    columns: 'id, octet_length(payload) AS bytes',
  });
}
