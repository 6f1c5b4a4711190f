import type { RequestSummary } from '@sendwell/core/requests/objects';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import type { Filter } from '../deliveries/filters.ts';
import { RUNS, useRunColumn } from '../runs/list.tsx';
import type { RunSummary } from '../runs/model.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable } from '../ui/table.tsx';
import { Wrapped } from '../ui/values.tsx';
import { BulkButton } from './bulk.tsx';
import { DEAD_MESSAGE_FILTERS } from './filters.ts';

const MESSAGE_LOSS =
  'A deleted message stays in the history as failed, but Replay failed and QStash’s SDK no longer send it again.';
const RUN_LOSS = 'A deleted run stays in the history as failed, but Resume and Restart are lost for good.';

/** It is offered while the message is in the dead-letter queue. */
export function DeleteDeadMessage({ message: { id, created_at } }: { message: RequestSummary }) {
  const near = (ms: number) => new Date(Date.parse(created_at) + ms).toISOString();
  const path = useApp().scoped('/qstash/dlq/ids', { created_after: near(-1), created_before: near(1) });
  if (!useRead<{ ids: string[] }>(path).data?.ids.includes(id)) return null;
  const dialog = (
    <DeleteDialog name={id} path={`/qstash/dlq/${id}`}>
      It leaves the dead-letter queue. {MESSAGE_LOSS}
    </DeleteDialog>
  );
  return <DialogButton dialog={dialog}>Delete dead letter…</DialogButton>;
}

/** It is offered only if the dead-letter queue has every filter of the list, so that it covers no more than is shown. */
export function DeleteDeadMessages({ filter: { kind: _kind, status = 'failed', ...filter } }: { filter: Filter }) {
  if (!status.startsWith('fail') || Object.keys(filter).some((name) => !(name in DEAD_MESSAGE_FILTERS))) return null;
  const listing = { path: '/qstash/dlq', noun: 'message', labels: DEAD_MESSAGE_FILTERS, filter };
  return <BulkButton listing={listing} verb="Delete" which="dead letters" path="/qstash/dlq" warning={MESSAGE_LOSS} />;
}

export function DeadRuns() {
  const { scoped, query } = useApp();
  const [listing, path] = [{ ...RUNS, fixed: { in_dlq: 'true' } }, '/qstash/workflows/dlq'];
  const deletion = ({ id, name }: RunSummary) => (
    <DeleteDialog name={name} path={`${path}/${id}`}>
      It leaves the dead-letter queue. {RUN_LOSS}
    </DeleteDialog>
  );
  const columns: Column<RunSummary>[] = [
    useRunColumn(),
    { title: 'Failure', cell: (run) => <Wrapped>{run.failure}</Wrapped> },
    CREATED_COLUMN,
    {
      title: 'Actions',
      scope: 'manage',
      width: 110,
      right: true,
      cell: (run) => <DialogButton dialog={deletion(run)}>Delete…</DialogButton>,
    },
  ];
  return (
    <>
      <Heading
        parent={['Workflow runs', '/runs']}
        title="Dead-letter queue"
        about="Failed runs that have not been resumed, restarted or deleted."
      >
        <BulkButton listing={listing} verb="Delete" path={path} warning={RUN_LOSS} />
        <BulkButton listing={listing} verb="Restart" path={`${path}/restart`} />
        <BulkButton listing={listing} verb="Resume" path={`${path}/resume`} />
      </Heading>
      <FilterBar statuses={[]} labels={listing.labels} />
      <PagedTable
        reading={useRead<Page<RunSummary>>(scoped(listing.path, { ...query, ...listing.fixed }))}
        columns={columns}
        keyOf={(run) => run.id}
        empty={<Empty title="The dead-letter queue is empty" />}
      />
    </>
  );
}
