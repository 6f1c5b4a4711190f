import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Checkbox, DurationField, Field, LimitField, Select } from '../ui/fields.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import { count, period } from '../ui/format.ts';
import { LimitFields, rateOf } from './limits.tsx';
import { type Limited, pathOf, type Sort, SORTS, titleOf } from './sorts.ts';

type Props = { row: Limited };
type Content = FormContent<Values & { name?: string; rate?: Values }>;

interface LimitsForm {
  fields: (row: Limited | undefined) => ComponentChildren;
  /** The call that saves it. */
  request: (content: Content, name: string, row: Limited | undefined) => [method: string, path: string, body: Values];
  deletion?: string;
}

const engineForm = (type: Sort, method: string): LimitsForm => ({
  fields: (row) => <LimitFields initial={row} />,
  request({ values, changes }, name, row) {
    // The API takes a rate whole, so a change to either half sends both.
    const rate = changes.rate && rateOf(values.rate);
    // Only a form that showed the rate may clear it.
    return [method, pathOf({ type, name }), { ...changes, name: undefined, rate: row ? rate : (rate ?? undefined) }];
  },
});

const now = (limit: number | null | undefined) => (limit ? `Now ${count(limit)}` : 'No limit');

const FORMS: Record<Sort, LimitsForm> = {
  queue: {
    ...engineForm('queue', 'PUT'),
    deletion: 'Its limits and its pause are forgotten. A queue that has unfinished work cannot be deleted.',
  },
  endpoint: engineForm('endpoint', 'PATCH'),
  qstash_queue: {
    fields: (row) => (
      <LimitField
        name="parallelism"
        label="Attempts at once"
        initial={row?.parallelism}
        placeholder="1"
        hint="With 1, messages go in order."
        required={!!row}
      />
    ),
    request: ({ changes: { parallelism } }, queueName) => ['POST', SORTS.qstash_queue.path, { queueName, parallelism }],
    deletion: 'Its unfinished messages are cancelled, and its limit and its pause are forgotten.',
  },
  // The fields start empty, because each limit that is sent is pinned.
  flow_key: {
    fields: (row) => (
      <>
        <p>A limit that you give is pinned, so messages cannot change it. One that you leave empty stays as it is.</p>
        <LimitField name="parallelism" label="Attempts at once" placeholder={now(row?.parallelism)} />
        <div class="pair">
          <LimitField name="rate" label="Rate limit" placeholder={now(row?.rate?.limit)} />
          <DurationField name="period" label="Per" needs="rate" placeholder={period(row?.rate?.period_seconds ?? 1)} />
        </div>
      </>
    ),
    request({ values: { name: _name, ...limits } }, name, row) {
      if (!limits.parallelism && !limits.rate) throw new Error('Give at least one limit');
      // The API would take a missing period for one second.
      const kept = limits.rate && row?.rate ? { period: `${row.rate.period_seconds}s` } : {};
      return ['POST', `${pathOf({ type: 'flow_key', name })}/pin`, { ...kept, ...limits }];
    },
  },
};

const NEW_SORTS = Object.fromEntries(
  Object.entries(SORTS).flatMap(([type, { noun }]) => (type === 'endpoint' ? [] : [[type, noun]])),
);

/** Without a row it sets up a new one, at first of the sort `initial`. */
export function Limits({ row, initial = 'queue' }: Partial<Props> & { initial?: Sort }) {
  const { scoped } = useApp();
  const [type, setType] = useState(row?.type ?? initial);
  const { fields, request, deletion } = FORMS[type];

  async function submit(content: Content) {
    const name = row?.name ?? content.values.name!;
    const [method, path, body] = request(content, name, row);
    await call(method, scoped(path), { body });
    return `${type === 'flow_key' ? 'Pinned the limits of' : 'Saved'} ${row ? titleOf(row) : name}`;
  }

  return (
    <Dialog
      title={row ? `Limits of ${titleOf(row)}` : 'Set up a queue'}
      confirm={type === 'flow_key' ? 'Pin' : 'Save'}
      submit={submit}
    >
      <p>Limits hold across all deliverers, count retries, and apply to what is already waiting.</p>
      {!row && (
        <>
          <Field name="name" label="Name" hint="If it exists, the limits that you leave empty are kept." required />
          <Select label="Type" options={NEW_SORTS} initial={type} onChange={(chosen) => setType(chosen as Sort)} />
        </>
      )}
      {fields(row)}
      {row?.created_at && deletion && (
        <div>
          <DialogButton
            dialog={
              <DeleteDialog name={row.name} path={pathOf(row)}>
                {deletion}
              </DeleteDialog>
            }
          >
            Delete this queue…
          </DialogButton>
        </div>
      )}
    </Dialog>
  );
}

export function Unpin({ row }: Props) {
  const path = useApp().scoped(`${pathOf(row)}/unpin`);
  async function submit({ values: body }: FormContent) {
    if (Object.keys(body).length === 0) throw new Error('Choose a limit');
    await call('POST', path, { body });
    return `Unpinned ${row.name}`;
  }
  return (
    <Dialog title={`Unpin limits of ${row.name}`} confirm="Unpin" submit={submit}>
      <p>A limit stays as it is until a message brings another.</p>
      {row.pinned?.parallelism && <Checkbox name="parallelism" label="Attempts at once" initial />}
      {row.pinned?.rate && <Checkbox name="rate" label="Rate limit" initial />}
    </Dialog>
  );
}

export function ResetRate({ row }: Props) {
  const path = useApp().scoped(`${pathOf(row)}/resetRate`);
  const submit = () => call('POST', path).then(() => `Reset the rate of ${row.name}`);
  return (
    <Dialog title={`Reset the rate of ${row.name}?`} confirm="Reset" submit={submit}>
      <p>Messages that have already started no longer count against its rate, so more may start now.</p>
    </Dialog>
  );
}
