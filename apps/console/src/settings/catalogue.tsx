import type { catalogueSchema, Operation } from '@sendwell/core/jobs/catalogue-schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { ActionButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, JsonField, jsonText } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { plural } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, RowLink, Table } from '../ui/table.tsx';

type Catalogue = Shape<typeof catalogueSchema>;

/** A catalogue can be 5 MB, and seldom changes. */
const REFRESH_MS = 60_000;

function CatalogueForm({ catalogue }: { catalogue?: Catalogue }) {
  const path = useApp().scoped('/operations');

  async function submit({ values, changes }: FormContent) {
    // The API takes a catalogue whole, so the changes are laid over the latest one.
    const { operations: _found, updated_at: _at, ...latest } = catalogue ? await call<Catalogue>('GET', path) : values;
    const { operations } = await call<Catalogue>('PUT', path, { body: { ...latest, ...changes } });
    return `Saved a catalogue of ${plural(operations.length, 'operation')}`;
  }

  const document = catalogue?.openapi;
  return (
    <Dialog title="Catalogue of operations" confirm="Save" wide submit={submit}>
      <Field name="base_url" label="Base URL" initial={catalogue?.base_url} required />
      <Field
        name="openapi"
        label="OpenAPI document"
        hint="JSON or YAML. Jobs may call the operations that have the tag background."
        format="raw"
        rows={8}
        initial={typeof document === 'string' ? document : jsonText(document)}
        required
      />
      <JsonField
        name="triggers"
        label="Triggers"
        hint="For each operation, those that it may enqueue."
        rows={3}
        stored={catalogue?.triggers}
        placeholder='{"startImport": ["parseFile"]}'
      />
      <JsonField
        name="settings"
        label="Settings"
        rows={3}
        stored={catalogue?.settings}
        placeholder='{"parseFile": {"max_attempts": 3}}'
      />
    </Dialog>
  );
}

export function CatalogueCard() {
  const { scoped, href, showDialog } = useApp();
  const reading = useRead<Catalogue>(scoped('/operations'), { everyMs: REFRESH_MS });
  const edit = async () =>
    showDialog(<CatalogueForm catalogue={reading.isGone ? undefined : await call('GET', scoped('/operations'))} />);
  const columns: Column<Operation>[] = [
    {
      title: 'Operation',
      cell: ({ operation_id }) => (
        <RowLink href={href('/deliveries', { kind: 'job', operation_id })}>{operation_id}</RowLink>
      ),
    },
    { title: 'Call', cell: ({ method, path }) => `${method} ${path}` },
    { title: 'Attempts', width: 90, right: true, cell: (row) => row.max_attempts },
    { title: 'Timeout', width: 90, right: true, cell: (row) => `${row.timeout_seconds} s` },
  ];
  const empty = (
    <Empty title="No operations">A catalogue lists the operations of your service that jobs may call.</Empty>
  );
  return (
    <Card title="Operations" aside={<ActionButton action={edit}>Edit the catalogue…</ActionButton>}>
      {reading.isGone ? (
        empty
      ) : (
        <Loaded reading={reading}>
          {({ operations }) => (
            <Table columns={columns} rows={operations} keyOf={(row) => row.operation_id} empty={empty} />
          )}
        </Loaded>
      )}
    </Card>
  );
}
