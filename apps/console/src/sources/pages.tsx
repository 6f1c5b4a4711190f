import type { EndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { listedEvent } from '@sendwell/endpoints/rules/events/schemas';
import type { SourceObject, sourceSecrets } from '@sendwell/endpoints/rules/sources/schemas';
import type { Page, Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { OperatorForm } from '../endpoints/pages.tsx';
import { ENDPOINT_COLUMNS } from '../endpoints/parts.tsx';
import { describeScheme } from '../endpoints/scheme-fields.tsx';
import { EVENT_COLUMNS } from '../events/parts.tsx';
import { DialogButton, PauseButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable } from '../ui/fields.tsx';
import { plural } from '../ui/format.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, CREATED_COLUMN, PagedTable, RowLink, statusColumn, Table } from '../ui/table.tsx';
import { Ago, Count, Facts, When } from '../ui/values.tsx';
import { SourceForm } from './form.tsx';

type Props = { source: SourceObject };

const Link = ({ source }: Props) => (
  <RowLink href={useApp().href(`/sources/${source.id}`)} detail={source.name}>
    {source.key}
  </RowLink>
);

const COLUMNS: Column<SourceObject>[] = [
  statusColumn<SourceObject>((row) => row.status),
  { title: 'Source', cell: (row) => <Link source={row} /> },
  { title: 'Scheme', width: 220, cell: (row) => describeScheme(row.scheme) },
  { title: 'Refused', width: 96, right: true, cell: (row) => <Count value={row.refused_count} /> },
  CREATED_COLUMN,
];

export function SourceList() {
  const { scoped, query } = useApp();
  return (
    <>
      <Heading
        title="Sources"
        about="URLs at which providers such as Stripe call you. Each verified call becomes an event."
      >
        <DialogButton dialog={<SourceForm />}>Add a source…</DialogButton>
      </Heading>
      <PagedTable
        reading={useRead<Page<SourceObject>>(scoped('/sources', query))}
        columns={COLUMNS}
        keyOf={(row) => row.id}
        empty={<Empty title="There is no source yet" />}
      />
    </>
  );
}

const Secret = ({ source }: Props) => (
  <Dialog title="Secret">
    <Loaded
      reading={useRead<Shape<typeof sourceSecrets>>(useApp().scoped(`/sources/${source.id}/secret`), { everyMs: 0 })}
    >
      {({ current, previous, verify_token }) => (
        <>
          {current && <Copyable label="The provider's secret" value={current} />}
          {previous && <p class="muted">The one before it is also accepted, until 24 hours after it was replaced.</p>}
          {source.scheme === 'meta' && <Copyable label="Verify token" value={verify_token} />}
        </>
      )}
    </Loaded>
  </Dialog>
);

function Traffic({ source }: Props) {
  const { scoped, href } = useApp();
  const of = { source_id: source.id };
  const endpoints = useRead<Page<EndpointObject>>(scoped('/endpoints', { ...of, limit: 100 }));
  const events = useRead<Page<Shape<typeof listedEvent>>>(scoped('/events', { ...of, limit: 20 }));
  const add = (
    <DialogButton scope="redirect" dialog={<OperatorForm sourceId={source.id} />}>
      Add an endpoint…
    </DialogButton>
  );
  return (
    <div class="stack">
      <Card title="Where calls go" aside={add}>
        <Loaded reading={endpoints}>
          {({ items }) => (
            <Table
              rows={items}
              keyOf={(row) => row.id}
              columns={[ENDPOINT_COLUMNS.status, ENDPOINT_COLUMNS.endpoint, ENDPOINT_COLUMNS.health]}
              empty={<Empty title="Nowhere yet. Calls are stored meanwhile" />}
            />
          )}
        </Loaded>
      </Card>
      <Card title="What came in" aside={<a href={href('/events', of)}>All events</a>}>
        <Loaded reading={events}>
          {({ items }) => (
            <Table
              rows={items}
              keyOf={(row) => row.id}
              columns={[...EVENT_COLUMNS, CREATED_COLUMN]}
              empty={<Empty title="No call has been accepted yet" />}
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}

export function SourceDetail({ id }: { id: string }) {
  const path = `/sources/${id}`;
  return (
    <Loaded reading={useRead<SourceObject>(useApp().scoped(path))}>
      {(source) => (
        <>
          <Heading parent={['Sources', '/sources']} title={source.name ?? source.key} status={source.status}>
            <DialogButton
              dialog={
                <DeleteDialog name="the source" path={path} leadsTo="/sources">
                  Its URL stops working, its endpoints are deleted, and their waiting deliveries are cancelled. This
                  cannot be undone.
                </DeleteDialog>
              }
            >
              Delete…
            </DialogButton>
            <DialogButton dialog={<SourceForm source={source} />}>Edit…</DialogButton>
            {source.scheme !== 'none' && <DialogButton dialog={<Secret source={source} />}>Secret…</DialogButton>}
            <PauseButton path={path} name="the source" paused={source.status === 'paused'} />
          </Heading>
          {source.last_refused_at && (
            <Notice tone="warn" title={`It has refused ${plural(source.refused_count, 'call')}`}>
              The latest came <Ago at={source.last_refused_at} />. {source.last_refusal}.
            </Notice>
          )}
          {source.url && (
            <div>
              <p class="muted">Give this URL to the provider.</p>
              <Copyable label="The URL to give to the provider" value={source.url} />
            </div>
          )}
          <div class="split">
            <Traffic source={source} />
            <Card title="Details">
              <Facts
                of={{
                  Id: <code>{source.id}</code>,
                  Key: source.key,
                  Scheme: describeScheme(source.scheme),
                  Created: <When at={source.created_at} />,
                }}
              />
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}
