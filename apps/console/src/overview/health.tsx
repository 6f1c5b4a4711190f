import { endpointOfLane } from '@sendwell/core/endpoints/lane';
import type { Query } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import { count, duration, withoutHttps } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Ago, Badge, Count, Meter, None } from '../ui/values.tsx';
import type { OverviewData } from './data.ts';

type Destination = OverviewData['destinations'][number];
type Deliverer = OverviewData['deliverers'][number];

export function DestinationHealth({ data }: { data: OverviewData }) {
  const { href } = useApp();

  function listOf({ project_id: project, origin }: Destination, filters?: Query): string {
    const endpoint_id = endpointOfLane(origin);
    if (endpoint_id && !filters) return href(`/endpoints/${endpoint_id}`, { project });
    return href('/deliveries', {
      project,
      ...(endpoint_id ? { endpoint_id } : { host: new URL(origin).host }),
      ...filters,
    });
  }

  function failures(row: Destination) {
    const figure = <Count value={row.failed} tone="bad" />;
    return row.failed > 0 ? (
      <a href={listOf(row, { status: 'failed', completed_after: data.since })}>{figure}</a>
    ) : (
      figure
    );
  }

  function latestError({ error, error_delivery_id, project_id }: Destination) {
    if (!error_delivery_id) return error ?? <None />;
    return (
      <a class="quiet" href={href(pathOfId(error_delivery_id)!, { project: project_id })} title={error ?? ''}>
        {error}
      </a>
    );
  }

  const columns: Column<Destination>[] = [
    { title: 'Health', width: 112, cell: (row) => <Badge status={row.health} /> },
    {
      title: 'Destination',
      wrap: true,
      cell: (row) => (
        <a class="row-link" href={listOf(row)} title={row.origin}>
          {withoutHttps(row.origin)}
        </a>
      ),
    },
    { title: 'Project', width: 96, cell: (row) => <span class="muted">{row.project_name}</span> },
    { title: 'Delivered', width: 92, right: true, cell: (row) => <Count value={row.succeeded} /> },
    { title: 'Retried', width: 80, right: true, cell: (row) => <Count value={row.retried} tone="warn" /> },
    { title: 'Failed', width: 76, right: true, cell: failures },
    {
      title: 'Mean time',
      width: 92,
      right: true,
      cell: (row) => (row.mean_duration_ms === null ? <None /> : duration(row.mean_duration_ms)),
    },
    { title: 'Latest error', width: 196, wrap: true, cell: latestError },
    { title: 'When', width: 100, right: true, cell: (row) => <Ago at={row.error_at} /> },
  ];

  return (
    <Card
      title="Destinations"
      aside={
        <span class="muted">
          {data.has_more_destinations
            ? `The ${data.destinations.length} with the most failures`
            : 'Most failures first'}
        </span>
      }
    >
      <Table
        columns={columns}
        rows={data.destinations}
        keyOf={(row) => `${row.project_id} ${row.origin}`}
        empty={<Empty title="Nothing was sent in this time" />}
      />
    </Card>
  );
}

const DELIVERER_COLUMNS: Column<Deliverer>[] = [
  { title: 'Health', width: 112, cell: (row) => <Badge status={row.is_live ? 'live' : 'dead'} /> },
  {
    title: 'Host',
    cell: (row) => (
      <>
        {row.host} <span class="muted">pid {row.pid}</span>
      </>
    ),
  },
  {
    title: 'Slots in use',
    width: 260,
    right: true,
    cell: ({ is_live, in_flight, slots }) =>
      is_live ? (
        <>
          {count(in_flight)} <span class="muted">of {count(slots)}</span>{' '}
          <Meter used={in_flight} limit={slots} label="Slots in use" />
        </>
      ) : (
        <None />
      ),
  },
  { title: 'Started', width: 130, right: true, cell: (row) => <Ago at={row.started_at} /> },
  { title: 'Heartbeat', width: 100, right: true, cell: (row) => <Ago at={row.heartbeat_at} /> },
];

export const DelivererHealth = ({ data }: { data: OverviewData }) => (
  <Card title="Deliverers">
    <Table
      columns={DELIVERER_COLUMNS}
      rows={data.deliverers}
      keyOf={(row) => row.id}
      empty={<Empty title="None is running" />}
    />
  </Card>
);
