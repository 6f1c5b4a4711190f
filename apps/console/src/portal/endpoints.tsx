import type { PortalEndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { PortalRequest } from '@sendwell/endpoints/rules/portal/schemas';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { EndpointForm } from '../endpoints/form.tsx';
import { ENDPOINT_COLUMNS, endpointFacts, EndpointHeading } from '../endpoints/parts.tsx';
import { StatsChart } from '../endpoints/stats.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { PagedTable } from '../ui/table.tsx';
import { Facts } from '../ui/values.tsx';
import { DeliveryTable } from './deliveries.tsx';

export function Endpoints() {
  const { scoped, query } = useApp();
  return (
    <>
      <Heading title="Endpoints" about="The URLs that your events are sent to.">
        <DialogButton primary dialog={<EndpointForm />}>
          Add an endpoint…
        </DialogButton>
      </Heading>
      <PagedTable
        reading={useRead<Page<PortalEndpointObject>>(scoped('/endpoints', query))}
        columns={Object.values(ENDPOINT_COLUMNS)}
        keyOf={(row) => row.id}
        empty={<Empty title="You have no endpoint yet">Add one to start receiving events.</Empty>}
      />
    </>
  );
}

export function Endpoint({ id }: { id: string }) {
  const { scoped, href } = useApp();
  const recent = useRead<Page<PortalRequest>>(scoped('/requests', { endpoint_id: id, limit: 10 }));
  return (
    <Loaded reading={useRead<PortalEndpointObject>(scoped(`/endpoints/${id}`))}>
      {(endpoint) => (
        <>
          <EndpointHeading forTenant endpoint={endpoint} form={<EndpointForm endpoint={endpoint} />} />
          <StatsChart of={{ endpoint_id: id }} />
          <div class="split">
            <Card title="Recent deliveries" aside={<a href={href('/requests', { endpoint_id: id })}>All deliveries</a>}>
              <Loaded reading={recent}>{({ items }) => <DeliveryTable rows={items} by="event" />}</Loaded>
            </Card>
            <Card title="Details">
              <Facts of={endpointFacts(endpoint)} />
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}
