import type { apiKeyObject } from '@sendwell/core/projects/schemas';
import { call, type Page, type Shape, withQuery } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, Pager, statusColumn, Table } from '../ui/table.tsx';
import { Ago } from '../ui/values.tsx';
import { DeleteProject, NewKey, type Project, ProjectForm } from './forms.tsx';
import { chosenScopes, ScopeFields } from './scopes.tsx';
import { UsageCard, usagePath } from './usage.tsx';

type ApiKey = Shape<typeof apiKeyObject>;

function CreateKey({ path }: { path: string }) {
  return (
    <Dialog
      title="New API key"
      confirm="Create"
      submit={async ({ values }) => {
        const body = { name: values.name, scopes: chosenScopes(values), expires_at: values.expires_at };
        const { api_key } = await call<{ api_key: string | null }>('POST', path, { body });
        return <NewKey secret={api_key} />;
      }}
    >
      <Field
        name="name"
        label="Name"
        hint="Optional. Say where it is used, so that you know what a revocation stops."
      />
      <ScopeFields />
      <Field
        name="expires_at"
        label="Expires"
        format="time"
        hint="Optional. Without it, the key works until it is revoked."
      />
    </Dialog>
  );
}

function RevokeKey({ path, apiKey }: { path: string; apiKey: ApiKey }) {
  return (
    <Dialog
      title={`Revoke the key that ends in ${apiKey.last_four}?`}
      confirm="Revoke"
      danger
      submit={async () => {
        await call('DELETE', `${path}/${apiKey.id}`);
        return 'Revoked';
      }}
    >
      <p>It stops working everywhere within five seconds, and cannot be restored.</p>
    </Dialog>
  );
}

const hasExpired = ({ expires_at }: ApiKey) => expires_at !== null && Date.parse(expires_at) <= Date.now();

const timeOrNever = (at: string | null) => (at ? <Ago at={at} /> : <span class="faint">Never</span>);

function Keys({ path, project }: { path: string; project: string }) {
  const { href, query } = useApp();
  const reading = useRead<Page<ApiKey>>(withQuery(path, query));
  const columns: Column<ApiKey>[] = [
    statusColumn((key) => (key.revoked_at ? 'revoked' : hasExpired(key) ? 'expired' : 'active')),
    {
      title: 'Name',
      cell: (key) => (
        <a href={href('/deliveries', { project, api_key_id: key.id })} title="Its deliveries">
          {key.name ?? 'Unnamed'}
        </a>
      ),
    },
    { title: 'Scopes', width: 230, cell: (key) => key.scopes.join(', ') },
    { title: 'Ends in', width: 90, cell: (key) => <code>…{key.last_four}</code> },
    CREATED_COLUMN,
    { title: 'Last used', width: 110, cell: (key) => timeOrNever(key.last_used_at) },
    { title: 'Expires', width: 110, cell: (key) => timeOrNever(key.expires_at) },
    {
      title: 'Actions',
      width: 110,
      right: true,
      cell: (key) =>
        !key.revoked_at && <DialogButton dialog={<RevokeKey path={path} apiKey={key} />}>Revoke…</DialogButton>,
    },
  ];
  return (
    <Card title="API keys" aside={<DialogButton dialog={<CreateKey path={path} />}>New key…</DialogButton>}>
      <Loaded reading={reading}>
        {(page) => (
          <>
            <Table
              columns={columns}
              rows={page.items}
              keyOf={(key) => key.id}
              empty={<Empty title="This project has no key" />}
            />
            <Pager next={page.next_cursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function ProjectDetail({ id }: { id: string }) {
  const path = `/admin/projects/${id}`;
  return (
    <Loaded reading={useRead<Project>(path)}>
      {(project) => (
        <>
          <Heading parent={['Projects', '/projects']} title={project.name} about={<code>{project.id}</code>}>
            <DialogButton dialog={<DeleteProject project={project} />}>Delete…</DialogButton>
            <DialogButton dialog={<ProjectForm project={project} />}>Name and plan…</DialogButton>
          </Heading>
          <div class="stack">
            <Keys path={`${path}/keys`} project={id} />
            <UsageCard path={usagePath(id)} />
          </div>
        </>
      )}
    </Loaded>
  );
}
