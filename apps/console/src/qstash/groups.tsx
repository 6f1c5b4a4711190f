import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, Select } from '../ui/fields.tsx';
import { FilterBar } from '../ui/filter-bar.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import { Heading } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import { type Column, PagedTable } from '../ui/table.tsx';
import { Wrapped } from '../ui/values.tsx';

interface Group {
  name: string;
  endpoints: { name?: string; url: string }[];
}

const PATH = '/qstash/topics';
const pathOf = (name: string) => `${PATH}/${encodeURIComponent(name)}`;

function AddUrl({ group }: { group?: Group }) {
  const { scoped } = useApp();
  async function submit({ values }: FormContent<{ name: string; endpoints: { 0: Values } }>) {
    const name = group?.name ?? values.name;
    await call('POST', scoped(`${pathOf(name)}/endpoints`), { body: { endpoints: [values.endpoints[0]] } });
    return `Added the URL to ${name}`;
  }
  return (
    <Dialog title={group ? `Add a URL to ${group.name}` : 'New URL group'} confirm="Add" submit={submit}>
      {!group && <Field name="name" label="Group" hint="If it exists, the URL is added to it." required />}
      <Field name="endpoints.0.url" label="URL" required />
      <Field
        name="endpoints.0.name"
        label="Name of the URL"
        hint="It replaces any URL of the group that has this name."
      />
    </Dialog>
  );
}

function RemoveUrl({ group: { name, endpoints } }: { group: Group }) {
  const { scoped } = useApp();
  async function submit({ values }: FormContent) {
    await call('DELETE', scoped(`${pathOf(name)}/endpoints`), { body: { endpoints: [values] } });
    return `Removed the URL from ${name}`;
  }
  return (
    <Dialog title={`Remove a URL from ${name}`} confirm="Remove" danger submit={submit}>
      <Select name="url" label="URL" options={Object.fromEntries(endpoints.map(({ url }) => [url, url]))} />
      {endpoints.length === 1 && <p>This is its last URL, so the group is deleted too.</p>}
    </Dialog>
  );
}

function Actions({ group }: { group: Group }) {
  const deletion = (
    <DeleteDialog name={group.name} path={pathOf(group.name)}>
      Nothing more can be published to it. Messages that are already waiting are still sent.
    </DeleteDialog>
  );
  return (
    <>
      <DialogButton dialog={<AddUrl group={group} />}>Add…</DialogButton>
      <DialogButton dialog={<RemoveUrl group={group} />}>Remove…</DialogButton>
      <DialogButton dialog={deletion}>Delete…</DialogButton>
    </>
  );
}

const Urls = ({ endpoints }: Group) => (
  <div class="lines">
    {endpoints.map(({ name, url }) => (
      <span key={url}>
        {url} {name && <span class="muted">{name}</span>}
      </span>
    ))}
  </div>
);

const COLUMNS: Column<Group>[] = [
  { title: 'Group', width: 200, cell: (row) => <Wrapped>{row.name}</Wrapped> },
  { title: 'URLs', cell: (row) => <Urls {...row} /> },
  { title: 'Actions', scope: 'manage', width: 270, right: true, cell: (row) => <Actions group={row} /> },
];

export function UrlGroups() {
  const { scoped, query } = useApp();
  return (
    <>
      <Heading title="URL groups" about="A message that is published to a group goes to each of its URLs.">
        <DialogButton dialog={<AddUrl />}>New group…</DialogButton>
      </Heading>
      <FilterBar statuses={[]} labels={{ q: 'Name' }} />
      <PagedTable
        reading={useRead<Page<Group>>(scoped(PATH, query))}
        columns={COLUMNS}
        keyOf={(row) => row.name}
        empty={<Empty title="There is no URL group" />}
      />
    </>
  );
}
