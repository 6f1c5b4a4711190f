// Every read and bulk change of /v2 selects through here, and so sees only its project's messages.
import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { idFloor } from '@sendwell/core/ids';
import type { MessageFilter } from '@sendwell/core/qstash/filters';
import { FLOW_PREFIX, QUEUE_PREFIX } from '@sendwell/core/qstash/flow';
import type { RequestStatus } from '@sendwell/core/requests/objects';
import { listDeliveries, type Listing } from '../deliveries/list.ts';
import type { Parameters, Sql } from '../sql.ts';

export interface Selection extends Pick<
  Listing,
  'projectId' | 'cutoff' | 'cursor' | 'limit' | 'oldestFirst' | 'where'
> {
  filter: MessageFilter;
  status?: RequestStatus[];
}

function conditionsOf(filter: MessageFilter, parameters: Parameters): string[] {
  const value = (each: unknown) => parameters.add(each);
  const anyOf = (expression: string, values: unknown[] | undefined) =>
    values && `${expression} = ANY (${value(values)})`;
  const under = (prefix: string, names: string[] | undefined) => names?.map((name) => prefix + name);
  const hosts = filter.host?.map((host) => host.toLowerCase());
  const { fromDate, toDate } = filter;
  return [
    ...[filter.messageId, filter.messageIds, filter.dlqIds].map((ids) => anyOf('id', ids)),
    anyOf(
      'url',
      filter.url?.map((url) => URL.parse(url)?.href ?? url),
    ),
    hosts && `(${anyOf('host', hosts)} OR ${anyOf(`split_part(origin, '/', 3)`, hosts)})`,
    anyOf(`substring(url FROM '^[^/]*//[^/]*([^?#]*)')`, filter.path),
    anyOf('queue', under(QUEUE_PREFIX, filter.queueName)),
    anyOf('queue', under(FLOW_PREFIX, filter.flowControlKey)),
    anyOf('response_status', filter.responseStatus),
    ...(['topicName', 'scheduleId', 'callerIp'] as const).map((name) => anyOf(`details->>'${name}'`, filter[name])),
    filter.label &&
      `metadata @> ANY (${value(filter.label.map((label) => JSON.stringify({ labels: [label] })))}::jsonb[])`,
    fromDate === undefined ? undefined : `id >= ${value(idFloor(ID_PREFIX.message, fromDate))}`,
    toDate === undefined ? undefined : `id < ${value(idFloor(ID_PREFIX.message, toDate + 1))}`,
  ].filter((condition) => condition !== undefined);
}

/** The ids of matching messages, with the size of each one's payload. */
export const selectMessages = (sql: Sql, { filter, status, where, ...listing }: Selection) =>
  listDeliveries<{ id: string; bytes: number }>(sql, {
    ...listing,
    kind: 'message',
    filter: { status },
    columns: 'id, octet_length(payload) AS bytes',
    where: (parameters) => [...conditionsOf(filter, parameters), ...(where?.(parameters) ?? [])],
  });
