import type { eventTypeObject } from '@sendwell/endpoints/rules/events/schemas';
import type { portalEventDetail } from '@sendwell/endpoints/rules/portal/schemas';
import type { Page, Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Pager } from '../ui/table.tsx';
import { Json, When } from '../ui/values.tsx';
import { DeliveryTable } from './deliveries.tsx';
import { EventPayload } from './payload.tsx';

export const Event = ({ id }: { id: string }) => (
  <Loaded reading={useRead<Shape<typeof portalEventDetail>>(useApp().scoped(`/events/${id}`))}>
    {({ type, created_at, requests }) => (
      <>
        <Heading parent={['Events', '/events']} title={type} about={<When at={created_at} />} />
        <EventPayload id={id} />
        <Card title="Deliveries">
          <DeliveryTable rows={requests} by="endpoint" />
        </Card>
      </>
    )}
  </Loaded>
);

export function EventTypes() {
  const { scoped, query } = useApp();
  const reading = useRead<Page<Shape<typeof eventTypeObject>>>(scoped('/event-types', query), { everyMs: 0 });
  return (
    <>
      <Heading title="Event types" about="What an endpoint can subscribe to. Each example shows an event's data." />
      <Loaded reading={reading}>
        {({ items, next_cursor }) => (
          <>
            {items.length === 0 && <Empty title="No event type has been described" />}
            {items.map(({ name, description, example }) => (
              <Card key={name} title={name}>
                {description && <p class="card-row">{description}</p>}
                {example !== null && <Json value={example} />}
              </Card>
            ))}
            <Pager next={next_cursor} />
          </>
        )}
      </Loaded>
    </>
  );
}
