import type { alertsObject } from '@sendwell/core/alerts/schemas';
import type { DeliveryDetail } from '@sendwell/core/requests/objects';
import { call, nullIfMissing, type Query, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import { DeliveriesCard } from '../deliveries/rows.tsx';
import { filterOfOrigin } from '../flow/destination-link.tsx';
import { DialogButton, PostButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Facts, When } from '../ui/values.tsx';

type Settings = Shape<typeof alertsObject>;

type Cause = Partial<Record<'endpoint_id' | 'source_id' | 'schedule_id' | 'origin' | 'resource', string>> & {
  latest?: { id: string };
};

/** The page of what an alert is about. */
function causeOf(alert: Cause): [label: string, path: string, filter?: Query] | undefined {
  if (alert.latest) return ['The latest failure', pathOfId(alert.latest.id)!];
  if (alert.endpoint_id) return ['The endpoint', `/endpoints/${alert.endpoint_id}`];
  if (alert.source_id) return ['The source', `/sources/${alert.source_id}`];
  if (alert.schedule_id) return ['The schedule', `/schedules/${alert.schedule_id}`];
  if (alert.origin) return ['The deliveries to that destination', '/deliveries', filterOfOrigin(alert.origin)];
  return alert.resource ? ['The use of the plan', '/settings'] : undefined;
}

export function AlertCard({ alert }: { alert: NonNullable<DeliveryDetail['alert']> }) {
  const { href } = useApp();
  const cause = causeOf(alert as Cause);
  return (
    <Card title="What it says" aside={cause && <a href={href(cause[1], cause[2])}>{cause[0]}</a>}>
      <p class="card-row">{alert.text}</p>
    </Card>
  );
}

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
              <DeliveriesCard title="Latest alerts" filter={{ kind: 'alert' }} empty="None has been sent" />
            </div>
          ) : (
            <Empty title="Alerts are off">Set a URL, such as a Slack incoming webhook, to turn them on.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
