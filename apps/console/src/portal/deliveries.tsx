import type { PortalEndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { PortalRequest, PortalRequestDetail } from '@sendwell/endpoints/rules/portal/schemas';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { deliveryColumns, RESPONSE_COLUMN } from '../deliveries/table.tsx';
import { LastStep, Timeline } from '../deliveries/timeline.tsx';
import { Missed } from '../endpoints/missed.tsx';
import { titleOf } from '../endpoints/parts.tsx';
import { ActionButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { sentence, withoutHttps } from '../ui/format.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink, Table } from '../ui/table.tsx';
import { Badge, Facts } from '../ui/values.tsx';
import { EventPayload } from './payload.tsx';

const LABELS = {
  event: ({ event_type }: PortalRequest) => event_type,
  endpoint: ({ url }: PortalRequest) => withoutHttps(url),
};

const Link = ({ row, by }: { row: PortalRequest; by: keyof typeof LABELS }) => (
  <RowLink href={useApp().href(`/requests/${row.id}`)}>
    {LABELS[by](row)}
    {row.replayed_from_request_id && <span class="muted"> (a resend)</span>}
  </RowLink>
);

const columnsFor = (by: keyof typeof LABELS, ...more: Column<PortalRequest>[]) =>
  deliveryColumns<PortalRequest>(
    'Resent',
    { title: sentence(by), cell: (row) => <Link row={row} by={by} /> },
    ...more,
    RESPONSE_COLUMN,
  );

const NOTHING = <Empty title="No deliveries to show" />;

export const DeliveryTable = ({ rows, by }: { rows: PortalRequest[]; by: keyof typeof LABELS }) => (
  <Table columns={columnsFor(by)} rows={rows} keyOf={(row) => row.id} empty={NOTHING} />
);

const FILTERS = {
  event_type: 'Event type',
  endpoint_id: 'Endpoint id',
  created_after: 'Created after',
  created_before: 'Created before',
};

export function Deliveries() {
  const { scoped, query } = useApp();
  const { data: endpoints } = useRead<Page<PortalEndpointObject>>(scoped('/endpoints'));
  return (
    <>
      <Heading title="Deliveries" about="Each is one event on its way to one endpoint." />
      {endpoints?.items
        .filter(({ id }) => id === (query.endpoint_id ?? id))
        .map((endpoint) => (
          <Missed key={endpoint.id} endpoint={endpoint} name={titleOf(endpoint)} />
        ))}
      <FilterBar statuses={['failed', 'scheduled', 'queued', 'succeeded']} labels={FILTERS} />
      <PagedTable
        reading={useRead<Page<PortalRequest>>(scoped('/requests', query))}
        columns={columnsFor('event', { title: 'Endpoint', cell: LABELS.endpoint })}
        keyOf={(row) => row.id}
        empty={NOTHING}
      />
    </>
  );
}

export function Delivery({ id }: { id: string }) {
  const { scoped, href, go } = useApp();
  const link = (path: string, text: string) => <a href={href(path)}>{text}</a>;

  async function resend() {
    go(href(`/requests/${(await call<{ id: string }>('POST', scoped(`/requests/${id}/replay`))).id}`));
    return 'Resent. This is the new delivery';
  }

  return (
    <Loaded reading={useRead<PortalRequestDetail>(scoped(`/requests/${id}`), { everyMs: 2000 })}>
      {(request) => (
        <>
          <Heading
            parent={['Deliveries', '/requests']}
            title={`${request.event_type}${request.test ? ' (a test)' : ''}`}
            status={request.status}
          >
            {['succeeded', 'failed', 'cancelled'].includes(request.status) && !request.test && (
              <ActionButton primary={request.status === 'failed' && request.replays.length === 0} action={resend}>
                {request.replays.length > 0 ? 'Resend once more' : 'Resend'}
              </ActionButton>
            )}
          </Heading>
          {request.error_message && <Notice tone="bad" title={request.error_message} />}
          {request.waiting && <Notice tone="warn" title={request.waiting.message} />}
          <div class="split">
            <div class="stack">
              <Timeline createdAt={request.created_at} attempts={request.attempts}>
                <LastStep request={request} />
              </Timeline>
              <EventPayload id={request.event_id!} />
            </div>
            <Card title="Details">
              <Facts
                of={{
                  Id: <code>{request.id}</code>,
                  Endpoint: link(`/endpoints/${request.endpoint_id}`, request.url),
                  Event: link(`/events/${request.event_id}`, request.event_id!),
                  'Resent from':
                    request.replayed_from_request_id &&
                    link(`/requests/${request.replayed_from_request_id}`, request.replayed_from_request_id),
                  'Resent as':
                    request.replays.length > 0 &&
                    request.replays.map((replay) => (
                      <p key={replay.id}>
                        {link(`/requests/${replay.id}`, replay.id)} <Badge status={replay.status} />
                      </p>
                    )),
                }}
              />
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}
