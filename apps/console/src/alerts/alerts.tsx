import type { alertsObject } from '@sendwell/core/alerts/schemas';
import { call, nullIfMissing, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import { DialogButton, PostButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Column, RowLink, statusColumn, Table } from '../ui/table.tsx';
import { Facts, HttpStatus, When } from '../ui/values.tsx';

type Settings = Shape<typeof alertsObject>;

const AlertLink = ({ id, type }: { id: string; type: string }) => (
  <RowLink href={useApp().href(pathOfId(id)!)}>{type}</RowLink>
);

const COLUMNS: Column<Settings['recent'][number]>[] = [
  statusColumn(({ status }) => status),
  { title: 'Type', width: 200, cell: ({ id, type }) => <AlertLink id={id} type={type} /> },
  { title: 'Response', cell: (alert) => alert.error_message ?? <HttpStatus code={alert.response_status} /> },
  { title: 'Reason', cell: (alert) => alert.response_excerpt },
  { title: 'When', width: 210, right: true, cell: (alert) => <When at={alert.created_at} /> },
];

function SetUrl({ path }: { path: string }) {
  return (
    <Dialog
      title="Where alerts go"
      confirm="Save"
      submit={({ values: body }) => call('PUT', path, { body }).then(() => 'Saved the alert URL')}
    >
      <Field
        name="url"
        label="URL"
        hint="A webhook of Slack, Discord, Google Chat, Mattermost or Teams, or your own URL. It is not shown again."
        required
      />
    </Dialog>
  );
}

const TurnOff = ({ path }: { path: string }) => (
  <Dialog
    title="Turn alerts off?"
    confirm="Turn off"
    danger
    submit={() => call('DELETE', path).then(() => 'Alerts are off')}
  >
    <p>The URL is deleted, and alerts that are waiting are not sent.</p>
  </Dialog>
);

export function Alerts() {
  const path = useApp().scoped('/alerts');
  // A project without an alert URL gets a 404.
  const reading = useRead(path, { load: (signal) => call<Settings>('GET', path, { signal }).catch(nullIfMissing) });
  return (
    <>
      <Heading title="Alerts" about="Be told of failures, outages, late work and an exhausted plan.">
        {reading.data && (
          <>
            <PostButton path="/alerts/test" done="A sample is on its way">
              Send a test
            </PostButton>
            <DialogButton dialog={<TurnOff path={path} />}>Turn off…</DialogButton>
          </>
        )}
        <DialogButton primary={!reading.data} dialog={<SetUrl path={path} />}>
          Set the URL…
        </DialogButton>
      </Heading>
      <Loaded reading={reading}>
        {(settings) =>
          settings ? (
            <div class="stack">
              <Card title="Settings">
                <Facts of={{ URL: settings.url, Changed: <When at={settings.updated_at} /> }} />
              </Card>
              <Card title="Latest alerts">
                <Table
                  columns={COLUMNS}
                  rows={settings.recent}
                  keyOf={(alert) => alert.id}
                  empty={<Empty title="None has been sent" />}
                />
              </Card>
            </div>
          ) : (
            <Empty title="Alerts are off">Set a URL, such as a Slack incoming webhook, to turn them on.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
