import { useApp } from '../app/context.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import { DestinationLink, filterOfOrigin } from '../flow/destination-link.tsx';
import { count, duration } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, statusColumn, Table } from '../ui/table.tsx';
import { Ago, Count, Meter, None } from '../ui/values.tsx';
import { CountLink } from './counts.tsx';
import type { OverviewData } from './data.ts';

type Destination = OverviewData['destinations'][number];
type Deliverer = NonNullable<OverviewData['deliverers']>[number];

export function DestinationHealth({ data }: { data: OverviewData }) {
  const { href } = useApp();

  const counted = (title: string, status: 'succeeded' | 'retrying' | 'failed', tone?: string): Column<Destination> => ({
    title,
    width: 84,
    right: true,
    cell(row) {
      const figure = <Count value={row[status]} tone={tone} />;
      if (row[status] === 0) return figure;
      return (
        <CountLink data={data} status={status} filter={{ project: row.project_id, ...filterOfOrigin(row.origin) }}>
          {status === 'retrying' && data.retrying.is_capped && '≥ '}
          {figure}
        </CountLink>
      );
    },
  });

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
      cell: (row) => (
        <DestinationLink
          origin={row.origin}
          endpoint={row.endpoint}
          project={data.deliverers && { id: row.project_id, name: row.project_name }}
        />
      ),
    },
    counted('Delivered', 'succeeded'),
    counted('Retrying', 'retrying', 'warn'),
    counted('Failed', 'failed', 'bad'),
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

export const DelivererHealth = ({ deliverers }: { deliverers: Deliverer[] }) => (
  <Card title="Deliverers">
    <Table
      columns={DELIVERER_COLUMNS}
      rows={deliverers}
      keyOf={(row) => row.id}
      empty={<Empty title="None is running" />}
    />
  </Card>
);
