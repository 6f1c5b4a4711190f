import type { QueueObject } from '@sendwell/core/queues/schemas';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import { count, duration } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable, RowLink, statusColumn } from '../ui/table.tsx';
import { None } from '../ui/values.tsx';
import { BACKLOG_COLUMNS } from './backlog-columns.tsx';
import { describeLimits, LimitFields, rateOf } from './limits.tsx';

const queuePath = (name: string) => `/queues/${encodeURIComponent(name)}`;

function Pace({ finished_per_second: perSecond, seconds_left: left, counts_capped }: QueueObject) {
  if (perSecond === 0) return <None />;
  return (
    <div class="lines">
      <span>{count(Number(perSecond.toPrecision(2)))}/s</span>
      {!!left && <span class="muted">{`${duration(left * 1000)}${counts_capped ? '+' : ''} left`}</span>}
    </div>
  );
}

interface LimitsForm {
  name?: string;
  rate?: Values;
}

function Limits({ queue }: { queue?: QueueObject }) {
  const { scoped } = useApp();

  async function submit({ values, changes }: FormContent<LimitsForm>) {
    const { name: typed, ...body } = changes;
    const name = queue?.name ?? typed;
    if (!name) throw new Error('Name: Required');
    // The API takes a rate whole, so a change to either half sends both.
    const rate = changes.rate && rateOf(values.rate);
    // Only a form that showed the rate may clear it.
    await call('PUT', scoped(queuePath(name)), { body: { ...body, rate: queue ? rate : (rate ?? undefined) } });
    return `Saved ${name}`;
  }

  return (
    <Dialog title={queue ? `Limits of ${queue.name}` : 'Set up a queue'} confirm="Save" submit={submit}>
      <p>Limits hold across all deliverers, count retries, and apply to what is already waiting.</p>
      {!queue && (
        <Field name="name" label="Name" hint="If it exists, the limits that you leave empty are kept." required />
      )}
      <LimitFields initial={queue} />
      {queue?.created_at && (
        <div>
          <DialogButton dialog={<DeleteQueue name={queue.name} path={queuePath(queue.name)} />}>
            Delete this queue…
          </DialogButton>
        </div>
      )}
    </Dialog>
  );
}

export const DeleteQueue = (queue: { name: string; path: string }) => (
  <DeleteDialog {...queue}>
    Its limits and its pause are forgotten. A queue that has unfinished work cannot be deleted.
  </DeleteDialog>
);

export function Queues() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<QueueObject>>(scoped('/queues', query));
  const columns: Column<QueueObject>[] = [
    statusColumn((row) => (row.paused ? 'paused' : 'active')),
    {
      title: 'Queue',
      cell: (row) => (
        <RowLink href={href('/requests', { queue: row.name })} detail={describeLimits(row)}>
          {row.name}
        </RowLink>
      ),
    },
    ...BACKLOG_COLUMNS,
    { title: 'Pace', width: 110, right: true, cell: (row) => <Pace {...row} /> },
    {
      title: 'Actions',
      scope: 'manage',
      width: 180,
      right: true,
      cell: (row) => (
        <>
          <PauseButton path={queuePath(row.name)} name={row.name} paused={row.paused} />
          <DialogButton dialog={<Limits queue={row} />}>Limits…</DialogButton>
        </>
      ),
    },
  ];
  return (
    <>
      <Heading title="Queues" about="Those with limits or with unfinished requests.">
        <a class="button" href={href('/qstash')}>
          QStash queues, groups and keys
        </a>
        <DialogButton dialog={<Limits />}>Set up a queue…</DialogButton>
      </Heading>
      <PagedTable
        reading={reading}
        columns={columns}
        keyOf={(row) => row.name}
        empty={
          <Empty title="No queue has limits or waiting work">
            A queue is a label on a request, and need not exist beforehand.
          </Empty>
        }
      />
    </>
  );
}
