import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, LimitField } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { count } from '../ui/format.ts';
import { Empty } from '../ui/states.tsx';
import { type Column, statusColumn } from '../ui/table.tsx';
import { Wrapped } from '../ui/values.tsx';
import { SetupPage } from './page.tsx';

interface Queue {
  name: string;
  parallelism: number;
  lag: number;
  paused: boolean;
}

const PATH = '/qstash/queues';

function QueueForm({ queue }: { queue?: Queue }) {
  const { scoped } = useApp();
  async function submit({ changes }: FormContent<{ queueName: string }>) {
    const body = { queueName: queue?.name, ...changes };
    await call('POST', scoped(PATH), { body });
    return `Saved ${body.queueName}`;
  }
  return (
    <Dialog title={queue ? `Limit of ${queue.name}` : 'Set up a QStash queue'} confirm="Save" submit={submit}>
      {!queue && <Field name="queueName" label="Name" hint="If it exists, that queue is changed." required />}
      <LimitField
        name="parallelism"
        label="Messages at once"
        initial={queue?.parallelism}
        placeholder="1"
        hint="With 1, messages go in order."
        required={!!queue}
      />
    </Dialog>
  );
}

const DeleteQueue = (queue: { name: string; path: string }) => (
  <DeleteDialog {...queue}>
    Its unfinished messages are cancelled, and its limit and its pause are forgotten.
  </DeleteDialog>
);

function Actions({ queue }: { queue: Queue }) {
  const target = { name: queue.name, path: `${PATH}/${encodeURIComponent(queue.name)}` };
  return (
    <>
      <PauseButton {...target} paused={queue.paused} />
      <DialogButton dialog={<QueueForm queue={queue} />}>Limit…</DialogButton>
      <DialogButton dialog={<DeleteQueue {...target} />}>Delete…</DialogButton>
    </>
  );
}

const COLUMNS: Column<Queue>[] = [
  statusColumn((row) => (row.paused ? 'paused' : 'active')),
  { title: 'Queue', cell: (row) => <Wrapped>{row.name}</Wrapped> },
  { title: 'At once', width: 100, right: true, cell: (row) => count(row.parallelism) },
  { title: 'Unfinished', width: 110, right: true, cell: (row) => count(row.lag) },
  { title: 'Actions', scope: 'manage', width: 270, right: true, cell: (row) => <Actions queue={row} /> },
];

export const QstashQueues = () => (
  <SetupPage
    tab="/qstash"
    title="QStash queues"
    about="They hold the messages that are enqueued through /v2."
    path={PATH}
    columns={COLUMNS}
    keyOf={(row) => row.name}
    empty={<Empty title="There is no QStash queue" />}
  >
    <DialogButton dialog={<QueueForm />}>Set up a queue…</DialogButton>
  </SetupPage>
);
