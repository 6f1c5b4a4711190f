import type { QueueObject } from '@sendwell/core/queues/schemas';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { Dialog, Field, numberOrNull } from '../ui/dialog.tsx';
import { count, period } from '../ui/format.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Badge } from '../ui/values.tsx';
import { BACKLOG_COLUMNS } from './backlog-columns.tsx';

export const queuePath = (name: string) => `/queues/${encodeURIComponent(name)}`;

export const describeLimits = ({ parallelism, rate, ordered }: QueueObject) =>
  [
    parallelism && `${count(parallelism)} at once`,
    rate && `${count(rate.limit)} per ${period(rate.period_seconds)}`,
    ordered && 'ordered',
  ]
    .filter(Boolean)
    .join(' · ');

function Limits({ queue }: { queue?: QueueObject }) {
  const { scoped, report } = useApp();
  return (
    <Dialog
      title={queue ? `Limits of ${queue.name}` : 'Set up a queue'}
      confirm="Save"
      submit={async ({ name = queue?.name ?? '', parallelism, limit, seconds = '1', ordered }) => {
        const rate = limit ? { limit: Number(limit), period_seconds: Number(seconds) } : null;
        await call('PUT', scoped(queuePath(name)), {
          body: { parallelism: numberOrNull(parallelism), rate, ordered: !!ordered },
        });
        report(`Saved ${name}`);
      }}
    >
      <p>Limits hold across all deliverers, count retries, and apply to what is already waiting.</p>
      {!queue && <Field name="name" label="Name" required />}
      <Field
        name="parallelism"
        label="Attempts at once"
        initial={queue?.parallelism}
        placeholder="No limit"
        numeric
        min={1}
      />
      <div class="pair">
        <Field name="limit" label="Rate limit" initial={queue?.rate?.limit} placeholder="No limit" numeric min={1} />
        <Field
          name="seconds"
          label="Per period, in seconds"
          initial={queue?.rate?.period_seconds}
          placeholder="1"
          numeric
          min={0.001}
          step="any"
        />
      </div>
      <label class="check">
        <input type="checkbox" name="ordered" defaultChecked={queue?.ordered} />
        Ordered: one at a time for each concurrency key
      </label>
    </Dialog>
  );
}

export function Queues() {
  const { scoped, query, href } = useApp();
  const reading = useRead<Page<QueueObject>>(scoped('/queues', query));
  const columns: Column<QueueObject>[] = [
    { title: 'Status', width: 104, cell: (row) => <Badge status={row.paused ? 'paused' : 'active'} /> },
    {
      title: 'Queue',
      cell: ({ name }) => (
        <a class="row-link" href={href('/requests', { queue: name })} title={name}>
          {name}
        </a>
      ),
    },
    { title: 'Limits', cell: (row) => describeLimits(row) || <span class="faint">None</span> },
    ...BACKLOG_COLUMNS,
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
