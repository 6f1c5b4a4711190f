import { ALERT_ORIGIN } from '@sendwell/core/alerts/alert';
import { useApp } from '../app/context.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import { DestinationLink, filterOfOrigin } from '../flow/destination-link.tsx';
import { count, duration } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, statusColumn, Table } from '../ui/table.tsx';
import { Ago, Count, Meter, None } from '../ui/values.tsx';
import type { OverviewData } from './data.ts';

type Destination = OverviewData['destinations'][number];
type Deliverer = OverviewData['deliverers'][number];

export function DestinationHealth({ data }: { data: OverviewData }) {
  const { href } = useApp();

  function failures({ failed, origin, project_id: project }: Destination) {
    const figure = <Count value={failed} tone="bad" />;
    if (failed === 0) return figure;
    const list = href('/deliveries', {
      project,
      ...filterOfOrigin(origin),
      status: 'failed',
      completed_after: data.since,
    });
    return <a href={origin === ALERT_ORIGIN ? href('/alerts', { project }) : list}>{figure}</a>;
  }

  function latestError({ error, error_delivery_id, project_id }: Destination) {
    if (!error_delivery_id) return error ?? <None />;
    return (
      <a class="quiet" href={href(pathOfId(error_delivery_id)!, { project: project_id })}>
        {error}
      </a>
    );
  }

  const columns: Column<Destination>[] = [
    statusColumn((row) => row.health, 'Health'),
    {
      title: 'Destination',
      cell: (row) => <DestinationLink origin={row.origin} project={{ id: row.project_id, name: row.project_name }} />,
    },
    { title: 'Delivered', width: 92, right: true, cell: (row) => <Count value={row.succeeded} /> },
    { title: 'Retried', width: 80, right: true, cell: (row) => <Count value={row.retried} tone="warn" /> },
    { title: 'Failed', width: 76, right: true, cell: failures },
    {
      title: 'Mean time',
      width: 92,
      right: true,
      cell: (row) => (row.mean_duration_ms === null ? <None /> : duration(row.mean_duration_ms)),
    },
    { title: 'Latest error', width: 196, cell: latestError },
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
  statusColumn((row) => (row.is_live ? 'live' : 'dead'), 'Health'),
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
