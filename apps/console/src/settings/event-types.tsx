import type { eventTypeObject } from '@sendwell/endpoints/rules/events/schemas';
import { call, nullIfMissing, type Page, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, JsonField } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, Pager, RowLink, Table } from '../ui/table.tsx';
import { None } from '../ui/values.tsx';

type EventType = Shape<typeof eventTypeObject>;

const pathOf = (name: string) => `/event-types/${encodeURIComponent(name)}`;

function EventTypeForm({ type }: { type?: EventType }) {
  const { scoped } = useApp();

  async function submit({ changes: { name: typed, ...changes } }: FormContent<EventType>) {
    const name = type?.name ?? typed!;
    // The API replaces both fields, so the changes are laid over the stored ones.
    const path = scoped(pathOf(name));
    const stored = type && (await call<EventType>('GET', path).catch(nullIfMissing));
    const body = { description: stored?.description, example: stored?.example, ...changes };
    await call('PUT', path, { body, createsOnly: !type });
    return `Saved ${name}`;
  }

  return (
    <Dialog title={type ? `Describe ${type.name}` : 'Describe an event type'} confirm="Save" submit={submit}>
      <p>Every tenant sees this in the portal.</p>
      {!type && <Field name="name" label="Name" placeholder="invoice.paid" required />}
      <Field name="description" label="Description" rows={2} initial={type?.description} />
      <JsonField name="example" label="Example of its data" rows={5} stored={type?.example} />
    </Dialog>
  );
}

const DeleteEventType = ({ name }: { name: string }) => (
  <DeleteDialog name={`the description of ${name}`} path={pathOf(name)}>
    Events of this type can still be published, and subscriptions to it stay.
  </DeleteDialog>
);

export function EventTypesCard() {
  const { scoped, href, query } = useApp();
  const columns: Column<EventType>[] = [
    { title: 'Type', width: 280, cell: ({ name }) => <RowLink href={href('/events', { type: name })}>{name}</RowLink> },
    { title: 'Description', cell: (row) => row.description ?? <None /> },
    {
      title: 'Actions',
      scope: 'manage',
      width: 190,
      right: true,
      cell: (row) => (
        <>
          <DialogButton dialog={<EventTypeForm type={row} />}>Edit…</DialogButton>
          <DialogButton dialog={<DeleteEventType name={row.name} />}>Delete…</DialogButton>
        </>
      ),
    },
  ];
  const empty = (
    <Empty title="No event type is described">Descriptions are optional. The portal shows them to tenants.</Empty>
  );
  return (
    <Card title="Event types" aside={<DialogButton dialog={<EventTypeForm />}>Describe a type…</DialogButton>}>
      <Loaded reading={useRead<Page<EventType>>(scoped('/event-types', { cursor: query.cursor }))}>
        {({ items, next_cursor }) => (
          <>
            <Table columns={columns} rows={items} keyOf={(row) => row.name} empty={empty} />
            <Pager next={next_cursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
