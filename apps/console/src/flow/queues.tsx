import { useRoute } from 'preact-iso/router';
import type { Page, Query } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { count, duration } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink, statusColumn } from '../ui/table.tsx';
import { None } from '../ui/values.tsx';
import { BACKLOG_COLUMNS } from './backlog-columns.tsx';
import { Limits, ResetRate, Unpin } from './dialogs.tsx';
import { describeLimits } from './limits.tsx';
import { type Limited, pathOf, type Sort, SORTS, titleOf, TYPES } from './sorts.ts';

type Props = { row: Limited };

const statusOf = (row: Limited) => row.status ?? (row.paused ? 'paused' : 'active');

/** The page that shows a row's work. */
const WORK: Record<Sort, (name: string) => [string, Query?]> = {
  queue: (queue) => ['/deliveries', { queue }],
  qstash_queue: (queue_name) => ['/deliveries', { kind: 'message', queue_name }],
  flow_key: (flow_key) => ['/deliveries', { kind: 'message', flow_key }],
  endpoint: (id) => [`/endpoints/${id}`],
};

function Name({ row }: Props) {
  const { href } = useApp();
  const { type, endpoint, pinned, rate, rate_used: used } = row;
  const pins = pinned?.parallelism ? (pinned.rate ? 'both' : 'attempts at once') : pinned?.rate && 'rate';
  const notes = [
    SORTS[type].noun + (endpoint?.tenant ? ` of ${endpoint.tenant}` : ''),
    describeLimits(row),
    rate && used !== undefined && `${count(used)} used`,
    pins && `${pins} pinned`,
  ];
  const detail = (
    <>
      {notes.filter(Boolean).join(' · ')}
      {type === 'flow_key' && (
        <div>
          <a href={href('/runs', { flow_key: row.name })}>Its runs</a>
        </div>
      )}
    </>
  );
  return (
    <RowLink href={href(...WORK[type](row.name))} detail={detail}>
      {titleOf(row)}
    </RowLink>
  );
}

function Pace({ finished_per_second: perSecond, seconds_left: left, counts_capped }: Limited) {
  if (perSecond === 0) return <None />;
  return (
    <div class="lines">
      <span>{count(Number(perSecond.toPrecision(2)))}/s</span>
      {!!left && <span class="muted">{`${duration(left * 1000)}${counts_capped ? '+' : ''} left`}</span>}
    </div>
  );
}

const Actions = ({ row }: Props) => (
  <>
    <PauseButton path={pathOf(row)} name={titleOf(row)} paused={statusOf(row) !== 'active'} />
    <DialogButton dialog={<Limits row={row} />}>Limits…</DialogButton>
    {row.type === 'flow_key' && (
      <div style={{ marginTop: '4px' }}>
        {(row.pinned?.parallelism || row.pinned?.rate) && (
          <DialogButton dialog={<Unpin row={row} />}>Unpin…</DialogButton>
        )}
        {row.rate && <DialogButton dialog={<ResetRate row={row} />}>Reset…</DialogButton>}
      </div>
    )}
  </>
);

const COLUMNS: Column<Limited>[] = [
  statusColumn(statusOf),
  { title: 'Name', cell: (row) => <Name row={row} /> },
  ...BACKLOG_COLUMNS,
  { title: 'Pace', width: 100, right: true, cell: (row) => <Pace {...row} /> },
  { title: 'Actions', scope: 'manage', width: 180, right: true, cell: (row) => <Actions row={row} /> },
];

/** How many of the deliverers' slots the project's QStash work holds. */
function Slots() {
  const path = useApp().scoped('/qstash/globalParallelism');
  const { data } = useRead<{ parallelismCount: number; parallelismMax: number }>(path);
  return <>{data && ` QStash work holds ${count(data.parallelismCount)} of ${count(data.parallelismMax)} slots.`}</>;
}

export function Queues() {
  const { scoped, query, href } = useApp();
  const { id: tab } = useRoute().params;
  const type = TYPES.find((each) => SORTS[each].tab === tab);
  return (
    <>
      <Heading
        title="Queues"
        about={<>Everything that can be limited or paused, with its backlog.{type === 'flow_key' && <Slots />}</>}
      >
        <DialogButton dialog={<Limits initial={type === 'endpoint' ? undefined : type} />}>
          Set up a queue…
        </DialogButton>
      </Heading>
      <FilterBar statuses={[]} labels={{ q: 'Search', name: 'Exactly' }}>
        <nav class="choices" aria-label="Sorts of queue">
          {[undefined, ...TYPES].map((each) => (
            <a
              key={each}
              href={href(each ? `/flow/${SORTS[each].tab}` : '/flow', { q: query.q })}
              aria-current={each === type || undefined}
            >
              {each ? `${SORTS[each].noun}s` : 'All'}
            </a>
          ))}
        </nav>
      </FilterBar>
      <PagedTable
        reading={useRead<Page<Limited>>(scoped('/limits', { ...query, type }))}
        columns={COLUMNS}
        keyOf={(row) => `${row.type} ${row.name}`}
        empty={
          <Empty title="Nothing here has limits or waiting work">
            A request or a message may name a queue or a key that does not exist yet.
          </Empty>
        }
      />
    </>
  );
}
