import type { PortalRequest, PortalRequestDetail } from '@sendwell/core/portal/schemas';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Step, Timeline } from '../deliveries/timeline.tsx';
import { ActionButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { sentence, withoutHttps } from '../ui/format.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, PagedTable, Table } from '../ui/table.tsx';
import { Ago, Badge, Count, Facts, HttpStatus } from '../ui/values.tsx';
import { EventPayload } from './payload.tsx';
import { ResendButton } from './resend.tsx';

const LABELS = {
  event: ({ event_type }: PortalRequest) => event_type,
  endpoint: ({ url }: PortalRequest) => withoutHttps(url),
};

const Link = ({ row, by }: { row: PortalRequest; by: keyof typeof LABELS }) => (
  <a class="row-link" href={useApp().href(`/requests/${row.id}`)}>
    {LABELS[by](row)}
    {row.replayed_from_request_id && <span class="muted"> (a resend)</span>}
  </a>
);

const columnsFor = (by: keyof typeof LABELS, ...more: Column<PortalRequest>[]): Column<PortalRequest>[] => [
  { title: 'Status', width: 116, cell: (row) => <Badge status={row.status} note={row.replayed && 'Resent'} /> },
  { title: sentence(by), cell: (row) => <Link row={row} by={by} /> },
  ...more,
  { title: 'Response', width: 84, cell: (row) => <HttpStatus code={row.response_status} /> },
  { title: 'Attempts', width: 80, right: true, cell: (row) => <Count value={row.attempt_count} /> },
  { title: 'Created', width: 104, right: true, cell: (row) => <Ago at={row.created_at} /> },
];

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
  return (
    <>
      <Heading title="Deliveries" about="Each is one event on its way to one endpoint.">
        <ResendButton endpointId={query.endpoint_id} />
      </Heading>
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

function LastStep({ request: { status, next_attempt_at: next, completed_at } }: { request: PortalRequestDetail }) {
  const title = next ? (
    <>
      <strong>The next attempt</strong> is due <Ago at={next} />
    </>
  ) : (
    <strong>{sentence(status)}</strong>
  );
  return <Step status={status} at={next ?? completed_at} title={title} />;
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
            title={
              <>
                <span class="target">{request.event_type}</span> <Badge status={request.status} />
              </>
            }
          >
            {['succeeded', 'failed', 'cancelled'].includes(request.status) && (
              <ActionButton primary={request.status === 'failed' && request.replays.length === 0} action={resend}>
                {request.replays.length > 0 ? 'Resend once more' : 'Resend'}
              </ActionButton>
            )}
          </Heading>
          {request.error_message && <Notice tone="bad" title={request.error_message} />}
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
