import type { endpointDetail, EndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { Page, Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { BackoffField, MetadataField } from '../deliveries/request-fields.tsx';
import { DeliveriesCard } from '../deliveries/rows.tsx';
import { describeLimits, LimitFields } from '../flow/limits.tsx';
import { PortalLinkButton } from '../settings/portal.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { Checkbox, Field, LimitField, REDACTED_HINT, Select } from '../ui/fields.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { count } from '../ui/format.ts';
import { Card, Heading, MetadataCard } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Facts, None } from '../ui/values.tsx';
import { EndpointForm } from './form.tsx';
import { ENDPOINT_COLUMNS, endpointFacts, EndpointHeading } from './parts.tsx';
import { SchemeFields } from './scheme-fields.tsx';
import { StatsChart } from './stats.tsx';
import { TenantPanel } from './tenant.tsx';

type Detail = Shape<typeof endpointDetail>;

export const OperatorForm = ({ endpoint, sourceId }: { endpoint?: EndpointObject; sourceId?: string }) => (
  <EndpointForm endpoint={endpoint} sourceId={sourceId ?? endpoint?.source_id}>
    <Field name="key" label="Key" initial={endpoint?.key} />
    {!endpoint && !sourceId && <Field name="tenant" label="Tenant" hint="It cannot be changed later." />}
    <details>
      <summary>More options</summary>
      <MetadataField stored={endpoint?.metadata} />
      {!endpoint && <Field name="secret" label="Your own signing secret" placeholder="whsec_…" />}
    </details>
    <details open={!!endpoint?.signature || endpoint?.body_format === 'data'}>
      <summary>For a receiver that expects another format</summary>
      <SchemeFields
        name="signature.scheme"
        stored={endpoint?.signature?.scheme}
        first={{ '': 'No further signature' }}
      />
      <Field
        name="signature.secret"
        label="Secret of that scheme"
        initial={endpoint?.signature?.secret}
        hint={endpoint?.signature ? REDACTED_HINT : undefined}
      />
      <Select
        name="body_format"
        label="Body of an event"
        options={{ envelope: 'Its type, time and data', data: 'Its data alone' }}
        initial={endpoint?.body_format}
      />
    </details>
    <details open={endpoint && describeLimits(endpoint) !== ''}>
      <summary>Limits and retries</summary>
      <LimitFields initial={endpoint} />
      <div class="pair">
        <LimitField name="max_attempts" label="Attempts" initial={endpoint?.max_attempts} placeholder="10" />
        <LimitField
          name="timeout_seconds"
          label="Timeout, in seconds"
          initial={endpoint?.timeout_seconds}
          placeholder="30"
        />
      </div>
      <BackoffField stored={endpoint?.backoff} />
      <Checkbox name="keep_response" label="Keep the last response to each request" initial={endpoint?.keep_response} />
    </details>
  </EndpointForm>
);

const COLUMNS: Column<EndpointObject>[] = [
  ENDPOINT_COLUMNS.status,
  ENDPOINT_COLUMNS.endpoint,
  { title: 'Tenant', width: 130, cell: (row) => row.tenant ?? <None /> },
  { title: 'Key', width: 130, cell: (row) => row.key ?? <None /> },
  ENDPOINT_COLUMNS.types,
  ENDPOINT_COLUMNS.health,
];

export function EndpointList() {
  const { scoped, query } = useApp();
  return (
    <>
      <Heading
        title="Endpoints"
        about="Saved destinations for requests and events. A change applies to waiting work too."
      >
        <DialogButton scope="redirect" dialog={<OperatorForm />}>
          Add an endpoint…
        </DialogButton>
      </Heading>
      <FilterBar statuses={['active', 'paused', 'disabled']} labels={{ q: 'Name, key or URL', tenant: 'Tenant' }} />
      {query.tenant && <TenantPanel tenant={query.tenant} />}
      <PagedTable
        reading={useRead<Page<EndpointObject>>(scoped('/endpoints', query))}
        columns={COLUMNS}
        keyOf={(row) => row.id}
        empty={<Empty title="There is no endpoint yet" />}
      />
    </>
  );
}

const describeBacklog = ({ counts, counts_capped }: Detail) =>
  `${counts_capped ? 'At least ' : ''}${count(counts.queued)} due, ${count(counts.scheduled)} scheduled, ${count(counts.delivering)} in flight`;

export function EndpointDetail({ id }: { id: string }) {
  const { scoped, href } = useApp();
  return (
    <Loaded reading={useRead<Detail>(scoped(`/endpoints/${id}`))}>
      {(endpoint) => (
        <>
          <EndpointHeading endpoint={endpoint} form={<OperatorForm endpoint={endpoint} />} />
          <StatsChart of={{ endpoint_id: endpoint.id }} />
          <div class="split">
            <DeliveriesCard
              title="Recent deliveries"
              filter={{ endpoint_id: endpoint.id }}
              empty="No deliveries to show"
            />
            <div class="stack">
              <Card title="Details" aside={endpoint.tenant && <PortalLinkButton tenant={endpoint.tenant} />}>
                <Facts
                  of={{
                    Tenant: endpoint.tenant && (
                      <a href={href('/endpoints', { tenant: endpoint.tenant })}>{endpoint.tenant}</a>
                    ),
                    Source: endpoint.source_id && (
                      <a href={href(`/sources/${endpoint.source_id}`)}>{endpoint.source_id}</a>
                    ),
                    Key: endpoint.key,
                    'Paused by': endpoint.paused_by && `The ${endpoint.paused_by}`,
                    ...endpointFacts(endpoint),
                    Backlog: describeBacklog(endpoint),
                    Limits: describeLimits(endpoint),
                    Attempts: `Up to ${endpoint.max_attempts}, of ${endpoint.timeout_seconds} s each`,
                  }}
                />
              </Card>
              <MetadataCard metadata={endpoint.metadata} />
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
