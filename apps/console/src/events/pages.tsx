import type { eventDetail, listedEvent } from '@sendwell/endpoints/rules/events/schemas';
import type { Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { PayloadCard } from '../deliveries/payload.tsx';
import { DeliveriesCard } from '../deliveries/rows.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Card, Heading, MetadataCard } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Facts, None, When } from '../ui/values.tsx';
import { EventList } from './parts.tsx';
import { PublishEvent, PublishEvents } from './publish.tsx';

export const Events = () => (
  <EventList<Shape<typeof listedEvent>>
    about="Each goes to the endpoints of its tenant that want its type."
    columns={[{ title: 'Tenant', width: 150, cell: (row) => row.tenant ?? <None /> }]}
    filters={{ tenant: 'Tenant', source_id: 'Source' }}
  >
    <DialogButton scope="send" dialog={<PublishEvent />}>
      Publish an event…
    </DialogButton>
    <DialogButton scope="send" dialog={<PublishEvents />}>
      Batch…
    </DialogButton>
  </EventList>
);

export function EventDetail({ id }: { id: string }) {
  const { scoped, href, can } = useApp();
  return (
    <Loaded reading={useRead<Shape<typeof eventDetail>>(scoped(`/events/${id}`))}>
      {({ type, tenant, source_id, created_at, metadata }) => (
        <>
          <Heading parent={['Events', '/events']} title={type}>
            <DialogButton
              dialog={
                <DeleteDialog verb="Erase" name="the event" path={`/events/${id}`} leadsTo="/events">
                  Its payload and all of its deliveries are deleted, and what has not been sent never will be. This
                  cannot be undone.
                </DeleteDialog>
              }
            >
              Erase…
            </DialogButton>
          </Heading>
          <div class="split">
            <div class="stack">
              <DeliveriesCard title="Deliveries" filter={{ event_id: id }} empty="No endpoint wanted it" />
              {can('payloads') && <PayloadCard id={id} of="events" />}
            </div>
            <div class="stack">
              <Card title="Details">
                <Facts
                  of={{
                    Id: <code>{id}</code>,
                    Tenant: tenant && <a href={href('/endpoints', { tenant })}>{tenant}</a>,
                    Source: source_id && <a href={href(`/sources/${source_id}`)}>{source_id}</a>,
                    Created: <When at={created_at} />,
                  }}
                />
              </Card>
              <MetadataCard metadata={metadata} />
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
