// Every read and bulk change of /v2 selects through here, and so sees only its project's messages.
import type { RequestStatus } from '@sendwell/core/requests/objects';
import type { Database, Parameters } from '@sendwell/store/db/sql';
import { listDeliveries } from '@sendwell/store/lists/list';
import type { AnyOf, IndexedExpression, Listing } from '@sendwell/store/lists/listing';
import type { MessageFilter } from '../protocol/filters.ts';
import { FLOW_PREFIX, QUEUE_PREFIX } from '../protocol/flow.ts';
import { flowKeysIn } from './flows.ts';

export interface Selection extends Pick<
  Listing,
  'projectId' | 'cutoff' | 'cursor' | 'limit' | 'oldestFirst' | 'where' | 'failedAttempt'
> {
  filter: MessageFilter;
  status?: RequestStatus[];
}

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

/** Each is spelled as in its index on `record`. */
const EXPRESSIONS = [
  ['topicName', `details ->> 'topicName'`],
  ['scheduleId', `details ->> 'scheduleId'`],
  ['path', 'url_path(url)'],
  ['callerIp', `details ->> 'callerIp'`],
] as const;

const indexedExpressions = (filter: MessageFilter) =>
  EXPRESSIONS.flatMap(([name, expression]): IndexedExpression[] => (filter[name] ? [[expression, filter[name]]] : []));

/** The index of hosts knows no ports, so a host that was given with one is checked here. */
function hostConditions(filter: MessageFilter, parameters: Parameters): string[] {
  if (!filter.host) return [];
  const hosts = parameters.add(hostsOf(filter));
  return [`(host = ANY (${hosts}) OR split_part(url, '/', 3) = ANY (${hosts}))`];
}

export async function listingOf(db: Database, { filter: given, status, ...listing }: Selection): Promise<Listing> {
  const filter = { ...given, flowControlKey: await flowKeysIn(db, listing.projectId, given.flowControlKey) };
  const { fromDate, toDate, label } = filter;
  return {
    ...listing,
    kind: 'message',
    filter: {
      status,
      created_after: fromDate === undefined ? undefined : { at: fromDate - 1 },
      created_before: toDate === undefined ? undefined : { at: toDate + 1 },
    },
    anyOf: indexedValues(filter),
    expressions: indexedExpressions(filter),
    metadata: label && [label.map((each) => JSON.stringify({ labels: [each] }))],
    whereRecord: (parameters) => hostConditions(filter, parameters),
  };
}

/** About what a message's row takes once it is read, and so does each of its attempts. */
const ROW_BYTES = 300;

/** The ids of matching messages, with the size of each. */
export async function selectMessages(db: Database, selection: Selection) {
  const columns = `id, octet_length(payload) + length(url) + ${ROW_BYTES} * (1 + attempts_recorded) AS bytes`;
  return listDeliveries<{ id: string; bytes: number }>(db, { ...(await listingOf(db, selection)), columns });
}
