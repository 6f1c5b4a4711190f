import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Checkbox, Field, LimitField } from '../ui/fields.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import { count, period } from '../ui/format.ts';
import { Empty } from '../ui/states.tsx';
import { type Column, statusColumn } from '../ui/table.tsx';
import { Count, Wrapped } from '../ui/values.tsx';
import { SetupPage } from './page.tsx';

/** A limit of 0 means none. */
interface Flow {
  flowControlKey: string;
  waitListSize: number;
  parallelismMax: number;
  parallelismCount: number;
  rateMax: number;
  rateCount: number;
  ratePeriod: number;
  isPaused: boolean;
  isPinnedParallelism: boolean;
  isPinnedRate: boolean;
}

type Props = { flow: Flow };

const PATH = '/qstash/flowControl';
const pathOf = (key: string) => `${PATH}/${encodeURIComponent(key)}`;

const rateOf = (flow: Flow) => `${count(flow.rateMax)} per ${period(flow.ratePeriod)}`;

function usePost() {
  const { scoped } = useApp();
  return (key: string, action: string, body?: Values) => call('POST', scoped(`${pathOf(key)}/${action}`), { body });
}

/** The fields start empty, because each limit that is sent is pinned. */
function Pin({ flow }: Partial<Props>) {
  const post = usePost();
  const shownPeriod = flow?.rateMax ? period(flow.ratePeriod).replace(' ', '').replace('min', 'm') : '1s';
  async function submit({ values: { key = flow?.flowControlKey, ...limits } }: FormContent<Values & { key?: string }>) {
    if (!key) throw new Error('Key: Required');
    if (limits.period && !limits.rate) throw new Error('Rate: Required with a period');
    if (!limits.parallelism && !limits.rate) throw new Error('Give at least one limit');
    // The API would take a missing period for one second.
    await post(key, 'pin', { ...(limits.rate ? { period: shownPeriod } : {}), ...limits });
    return `Pinned the limits of ${key}`;
  }
  const now = (limit: number | undefined) => (limit ? `Now ${count(limit)}` : undefined);
  return (
    <Dialog title={flow ? `Pin limits of ${flow.flowControlKey}` : 'Pin limits of a key'} confirm="Pin" submit={submit}>
      <p>Messages cannot change a limit that is pinned. One that you leave empty stays as it is.</p>
      {!flow && <Field name="key" label="Key" required />}
      <LimitField name="parallelism" label="Messages at once" placeholder={now(flow?.parallelismMax)} />
      <div class="pair">
        <LimitField name="rate" label="Rate" placeholder={now(flow?.rateMax)} />
        <Field name="period" label="Per" placeholder={shownPeriod} />
      </div>
    </Dialog>
  );
}

function Unpin({ flow: { flowControlKey: key, isPinnedParallelism, isPinnedRate } }: Props) {
  const post = usePost();
  async function submit({ values }: FormContent) {
    if (Object.keys(values).length === 0) throw new Error('Choose a limit');
    await post(key, 'unpin', values);
    return `Unpinned ${key}`;
  }
  return (
    <Dialog title={`Unpin limits of ${key}`} confirm="Unpin" submit={submit}>
      <p>A limit stays as it is until a message brings another.</p>
      {isPinnedParallelism && <Checkbox name="parallelism" label="Messages at once" initial />}
      {isPinnedRate && <Checkbox name="rate" label="Rate" initial />}
    </Dialog>
  );
}

function ResetRate({ flow }: Props) {
  const [post, key] = [usePost(), flow.flowControlKey];
  const submit = () => post(key, 'resetRate').then(() => `Reset the rate of ${key}`);
  return (
    <Dialog title={`Reset the rate of ${key}?`} confirm="Reset" submit={submit}>
      <p>
        Messages that have already started no longer count against its rate of {rateOf(flow)}, so more may start now.
      </p>
    </Dialog>
  );
}

/** The buttons that every row has stand last, so that they line up. */
const Actions = ({ flow }: Props) => (
  <>
    {(flow.isPinnedParallelism || flow.isPinnedRate) && (
      <DialogButton dialog={<Unpin flow={flow} />}>Unpin…</DialogButton>
    )}
    {flow.rateMax > 0 && <DialogButton dialog={<ResetRate flow={flow} />}>Reset…</DialogButton>}
    <DialogButton dialog={<Pin flow={flow} />}>Pin…</DialogButton>
    <PauseButton path={pathOf(flow.flowControlKey)} name={flow.flowControlKey} paused={flow.isPaused} />
  </>
);

const Use = ({ text, isPinned }: { text: string; isPinned: boolean }) => (
  <div class="lines">
    <span>{text}</span>
    {isPinned && <small>Pinned</small>}
  </div>
);

const COLUMNS: Column<Flow>[] = [
  statusColumn((row) => (row.isPaused ? 'paused' : 'active')),
  { title: 'Key', cell: (row) => <Wrapped>{row.flowControlKey}</Wrapped> },
  { title: 'Waiting', width: 80, right: true, cell: (row) => <Count value={row.waitListSize} /> },
  {
    title: 'At once',
    width: 100,
    right: true,
    cell: ({ parallelismCount: used, parallelismMax: max, isPinnedParallelism }) => (
      <Use text={max ? `${count(used)} of ${count(max)}` : count(used)} isPinned={isPinnedParallelism} />
    ),
  },
  {
    title: 'Rate',
    width: 160,
    right: true,
    cell: (row) => (
      <Use text={row.rateMax ? `${count(row.rateCount)} of ${rateOf(row)}` : 'No limit'} isPinned={row.isPinnedRate} />
    ),
  },
  { title: 'Actions', scope: 'manage', width: 330, right: true, cell: (row) => <Actions flow={row} /> },
];

export function FlowKeys() {
  const { data } = useRead<Pick<Flow, 'parallelismMax' | 'parallelismCount'>>(
    useApp().scoped('/qstash/globalParallelism'),
  );
  const slots = data && `QStash work holds ${count(data.parallelismCount)} of ${count(data.parallelismMax)} slots.`;
  return (
    <SetupPage
      tab="/qstash-flow"
      title="Flow-control keys"
      about={`Messages and runs that name a key share its limits. ${slots ?? ''}`}
      path={PATH}
      columns={COLUMNS}
      keyOf={(row) => row.flowControlKey}
      empty={<Empty title="No message has named a key" />}
    >
      <DialogButton dialog={<Pin />}>Pin a key's limits…</DialogButton>
    </SetupPage>
  );
}
