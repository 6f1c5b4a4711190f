import type { eventDetail, eventObject } from '@sendwell/core/events/schemas';
import type { Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DELIVERY_COLUMNS } from '../deliveries/list.tsx';
import { PayloadCard } from '../deliveries/payload.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Table } from '../ui/table.tsx';
import { Facts, Json, None, When } from '../ui/values.tsx';
import { EventList } from './parts.tsx';

export const Events = () => (
  <EventList<Shape<typeof eventObject>>
    about="Each goes to the endpoints of its tenant that want its type."
    columns={[{ title: 'Tenant', cell: (row) => row.tenant ?? <None /> }]}
    filters={{ tenant: 'Tenant' }}
  />
);

export function EventDetail({ id }: { id: string }) {
  const { scoped, href, can } = useApp();
  const { status, target, response, attempts, created } = DELIVERY_COLUMNS;
  return (
    <Loaded reading={useRead<Shape<typeof eventDetail>>(scoped(`/events/${id}`))}>
      {({ type, tenant, created_at, metadata, requests }) => (
        <>
          <Heading parent={['Events', '/events']} title={<span class="target">{type}</span>} />
          <div class="split">
            <div class="stack">
              <Card title="Requests">
                <Table
                  columns={[status, target, response, attempts, created]}
                  rows={requests}
                  keyOf={(row) => row.id}
                  empty={<Empty title="No endpoint wanted it" />}
                />
              </Card>
              {can('payloads') && <PayloadCard id={id} of="events" />}
            </div>
            <div class="stack">
              <Card title="Details">
                <Facts
                  of={{
                    Id: <code>{id}</code>,
                    Tenant: tenant && <a href={href('/endpoints', { tenant })}>{tenant}</a>,
                    Created: <When at={created_at} />,
                  }}
                />
              </Card>
              {Object.keys(metadata).length > 0 && (
                <Card title="Metadata">
                  <Json value={metadata} />
                </Card>
              )}
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
