import type { endpointDetail, EndpointObject } from '@sendwell/core/endpoints/objects';
import type { RequestSummary } from '@sendwell/core/requests/objects';
import { call, type Page, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DELIVERY_COLUMNS } from '../deliveries/list.tsx';
import { describeLimits } from '../flow/queues.tsx';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Checkbox, Copyable, Field } from '../ui/fields.tsx';
import { FilterBar, useFilters } from '../ui/filter-bar.tsx';
import { count } from '../ui/format.ts';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, PagedTable, Table } from '../ui/table.tsx';
import { Facts, Json, None } from '../ui/values.tsx';
import { EndpointForm } from './form.tsx';
import { ENDPOINT_COLUMNS, endpointFacts, EndpointHeading } from './parts.tsx';

type Detail = Shape<typeof endpointDetail>;

const NUMBER = { format: 'number', min: 1 } as const;

const Form = ({ endpoint }: { endpoint?: EndpointObject }) => (
  <EndpointForm endpoint={endpoint}>
    <div class="pair">
      <Field
        name="key"
        label="Key"
        initial={endpoint?.key}
        hint={endpoint ? undefined : 'If it is in use, that endpoint is updated.'}
      />
      {!endpoint && <Field name="tenant" label="Tenant" hint="It cannot be changed later." />}
    </div>
    <details open={endpoint && describeLimits(endpoint) !== ''}>
      <summary>Limits and retries</summary>
      <div class="pair">
        <Field
          name="rate.limit"
          label="Rate limit"
          initial={endpoint?.rate?.limit}
          placeholder="No limit"
          {...NUMBER}
        />
        <Field
          name="rate.period_seconds"
          label="Per period, in seconds"
          initial={endpoint?.rate?.period_seconds}
          placeholder="1"
          format="number"
          step="any"
        />
      </div>
      <Field
        name="parallelism"
        label="Attempts at once"
        initial={endpoint?.parallelism}
        placeholder="No limit"
        {...NUMBER}
      />
      <div class="pair">
        <Field
          name="max_attempts"
          label="Most attempts"
          initial={endpoint?.max_attempts}
          placeholder="10"
          {...NUMBER}
        />
        <Field
          name="timeout_seconds"
          label="Timeout, in seconds"
          initial={endpoint?.timeout_seconds}
          placeholder="30"
          {...NUMBER}
        />
      </div>
      <Checkbox name="ordered" label="Ordered: one at a time for each concurrency key" initial={endpoint?.ordered} />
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
  const isFiltered = Object.keys(useFilters()).length > 0;
  return (
    <>
      <Heading title="Endpoints" about="Saved destinations, whose settings are read at each attempt.">
        <DialogButton dialog={<Form />}>Add an endpoint…</DialogButton>
      </Heading>
      <FilterBar statuses={['active', 'paused', 'disabled']} labels={{ q: 'Name, key or URL', tenant: 'Tenant' }} />
      <PagedTable
        reading={useRead<Page<EndpointObject>>(scoped('/endpoints', query))}
        columns={COLUMNS}
        keyOf={(row) => row.id}
        empty={<Empty title={isFiltered ? 'Nothing matches these filters' : 'There is no endpoint yet'} />}
      />
    </>
  );
}

function PortalLinkButton({ tenant }: { tenant: string }) {
  const { scoped, showDialog } = useApp();
  async function make() {
    const { url } = await call<{ url: string }>('POST', scoped(`/tenants/${encodeURIComponent(tenant)}/portal`));
    showDialog(
      <Dialog title="Portal link">
        <p>
          For an hour, whoever has this link can manage the endpoints of <strong>{tenant}</strong> and read their
          events.
        </p>
        <Copyable label="Portal link" value={url} />
      </Dialog>,
    );
  }
  return <ActionButton action={make}>Portal link…</ActionButton>;
}

function RecentRequests({ id: endpoint_id }: { id: string }) {
  const { scoped, href } = useApp();
  const { status, target, response, attempts, created } = DELIVERY_COLUMNS;
  const links = (
    <span>
      <a href={href('/requests', { endpoint_id, status: 'failed' })}>Failures</a> ·{' '}
      <a href={href('/requests', { endpoint_id })}>All requests</a>
    </span>
  );
  return (
    <Card title="Recent requests" aside={links}>
      <Loaded reading={useRead<Page<RequestSummary>>(scoped('/requests', { endpoint_id, limit: 10 }))}>
        {({ items }) => (
          <Table
            columns={[status, target, response, attempts, created]}
            rows={items}
            keyOf={(row) => row.id}
            empty={<Empty title="No requests to show" />}
          />
        )}
      </Loaded>
    </Card>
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
          <EndpointHeading endpoint={endpoint} form={<Form endpoint={endpoint} />} />
          <div class="split">
            <RecentRequests id={endpoint.id} />
            <div class="stack">
              <Card title="Details" aside={endpoint.tenant && <PortalLinkButton tenant={endpoint.tenant} />}>
                <Facts
                  of={{
                    Tenant: endpoint.tenant && (
                      <a href={href('/endpoints', { tenant: endpoint.tenant })}>{endpoint.tenant}</a>
                    ),
                    Key: endpoint.key,
                    ...endpointFacts(endpoint),
                    Backlog: describeBacklog(endpoint),
                    Limits: describeLimits(endpoint),
                    Attempts: `Up to ${endpoint.max_attempts}, of ${endpoint.timeout_seconds} s each`,
                  }}
                />
              </Card>
              {Object.keys(endpoint.metadata).length > 0 && (
                <Card title="Metadata">
                  <Json value={endpoint.metadata} />
                </Card>
              )}
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
