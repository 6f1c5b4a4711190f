import type { ComponentChildren } from 'preact';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { RUNS, useRunColumn } from '../runs/list.tsx';
import type { RunSummary } from '../runs/model.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import { withoutHttps } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable, RowLink } from '../ui/table.tsx';
import { HttpStatus, None, Wrapped } from '../ui/values.tsx';
import { BulkButton, type Listing } from './bulk.tsx';
import { DEAD_MESSAGE_FILTERS } from './filters.ts';

interface Entry {
  id: string;
  name?: string;
  created_at: string;
}

interface Props<Row> {
  listing: Listing;
  /** The path of the queue in the API. */
  path: string;
  parent: [string, string];
  about: string;
  columns: Column<Row>[];
  /** Further bulk actions. */
  children: ComponentChildren;
}

function DeadLetters<Row extends Entry>({ listing, path, parent, about, columns, children }: Props<Row>) {
  const { scoped, query } = useApp();
  const deletion = ({ id, name = id }: Row) => (
    <DeleteDialog name={name} path={`${path}/${id}`}>
      It leaves the dead-letter queue for good. It stays in the history as a failed {listing.noun}.
    </DeleteDialog>
  );
  const actions: Column<Row> = {
    title: 'Actions',
    scope: 'manage',
    width: 110,
    right: true,
    cell: (row) => <DialogButton dialog={deletion(row)}>Delete…</DialogButton>,
  };
  return (
    <>
      <Heading parent={parent} title="Dead-letter queue" about={about}>
        <BulkButton listing={listing} verb="Delete" path={path} />
        {children}
      </Heading>
      <FilterBar statuses={[]} labels={listing.labels} />
      <PagedTable
        reading={useRead<Page<Row>>(scoped(listing.path, { ...query, ...listing.fixed }))}
        columns={[...columns, CREATED_COLUMN, actions]}
        keyOf={(row) => row.id}
        empty={<Empty title="The dead-letter queue is empty" />}
      />
    </>
  );
}

const MESSAGES: Listing = {
  path: '/qstash/dlq',
  noun: 'message',
  labels: DEAD_MESSAGE_FILTERS,
};

type DeadMessage = Entry & { url: string; queue?: string; response_status: number | null };

export function DeadMessages() {
  const { href } = useApp();
  return (
    <DeadLetters<DeadMessage>
      listing={MESSAGES}
      path={MESSAGES.path}
      parent={['QStash messages', '/messages']}
      about="Failed messages that have not been sent again or deleted."
      columns={[
        {
          title: 'Message',
          cell: ({ id, url }) => (
            <RowLink href={href(`/messages/${id}`)} detail={id}>
              {withoutHttps(url)}
            </RowLink>
          ),
        },
        { title: 'Response', width: 100, cell: (row) => <HttpStatus code={row.response_status} /> },
        { title: 'Queue', width: 170, cell: ({ queue }) => (queue ? <Wrapped>{queue}</Wrapped> : <None />) },
      ]}
    >
      <BulkButton listing={MESSAGES} verb="Retry" path={`${MESSAGES.path}/retry`} />
    </DeadLetters>
  );
}

export function DeadRuns() {
  const [listing, path] = [{ ...RUNS, fixed: { in_dlq: 'true' } }, '/qstash/workflows/dlq'];
  return (
    <DeadLetters<RunSummary>
      listing={listing}
      path={path}
      parent={['Workflow runs', '/runs']}
      about="Failed runs that have not been resumed, restarted or deleted."
      columns={[useRunColumn(), { title: 'Failure', cell: (run) => <Wrapped>{run.failure}</Wrapped> }]}
    >
      <BulkButton listing={listing} verb="Restart" path={`${path}/restart`} />
      <BulkButton listing={listing} verb="Resume" path={`${path}/resume`} />
    </DeadLetters>
  );
}
