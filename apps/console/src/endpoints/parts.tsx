// What the console and the portal both show of endpoints.
import type { endpointSecrets, PortalEndpointObject as Endpoint } from '@sendwell/endpoints/rules/endpoints/objects';
import type { ComponentChild } from 'preact';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton, PauseButton, PostButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable, Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { withoutHttps } from '../ui/format.ts';
import { DropsSecret, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { type Column, RowLink, statusColumn } from '../ui/table.tsx';
import { Ago, Badge, None, Url, When } from '../ui/values.tsx';
import { Missed } from './missed.tsx';
import { describeScheme } from './scheme-fields.tsx';

type Props = { endpoint: Endpoint };

const pathOf = ({ id }: Endpoint) => `/endpoints/${id}`;
export const titleOf = ({ name, url }: Endpoint) => name ?? withoutHttps(url);

const Link = ({ endpoint }: Props) => (
  <RowLink href={useApp().href(pathOf(endpoint))} detail={endpoint.name && withoutHttps(endpoint.url)}>
    {titleOf(endpoint)}
  </RowLink>
);

export const ENDPOINT_COLUMNS = {
  status: statusColumn<Endpoint>((row) => row.status),
  endpoint: { title: 'Endpoint', cell: (row) => <Link endpoint={row} /> },
  types: { title: 'Event types', width: 200, cell: (row) => row.event_types.join(', ') || <None /> },
  health: statusColumn<Endpoint>((row) => row.health, 'Health'),
} satisfies Record<string, Column<Endpoint>>;

function Rotate({ endpoint, previous }: Props & { previous: string | null }) {
  const { scoped } = useApp();
  async function submit({ values }: FormContent) {
    await call('POST', scoped(`${pathOf(endpoint)}/secret/rotate`), { body: values });
    return <Secret endpoint={endpoint} />;
  }
  return (
    <Dialog title="Replace the secret?" confirm="Replace" danger submit={submit}>
      <p>
        For 24 hours each request is signed with both the new secret and the present one. Switch to the new one by then.
      </p>
      {previous && <DropsSecret />}
      <Field name="secret" label="New secret" placeholder="whsec_…" hint="Leave it empty to have one made." />
    </Dialog>
  );
}

function Secret({ endpoint }: Props) {
  const path = useApp().scoped(`${pathOf(endpoint)}/secret`);
  return (
    <Dialog title="Signing secret">
      <Loaded reading={useRead<Shape<typeof endpointSecrets>>(path, { everyMs: 0 })}>
        {({ current, previous, signature_secret }) => (
          <>
            {signature_secret !== null && endpoint.signature && (
              <>
                <p>Each request is signed with this secret. Scheme: {describeScheme(endpoint.signature.scheme)}.</p>
                <Copyable label="Secret of that scheme" value={signature_secret} />
                <p>It is also signed with the secret below, which any Standard Webhooks library can verify.</p>
              </>
            )}
            <Copyable label="Signing secret" value={current} />
            {previous && <p class="muted">The secret before it also signs, until 24 hours after it was replaced.</p>}
            <div>
              <DialogButton dialog={<Rotate endpoint={endpoint} previous={previous} />}>
                Replace the secret…
              </DialogButton>
            </div>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function SendTest({ endpoint, forTenant }: Props & { forTenant?: boolean }) {
  const { scoped, go, href } = useApp();
  async function submit({ values }: FormContent) {
    const { id } = await call<{ id: string }>('POST', scoped(`${pathOf(endpoint)}/test`), { body: values });
    go(href(`${forTenant ? '/requests' : '/deliveries'}/${id}`));
  }
  return (
    <Dialog title="Send a test event" confirm="Send" submit={submit}>
      <p>It goes to this endpoint alone, with one attempt.</p>
      <Field
        name="type"
        label="Event type"
        placeholder="sendwell.test"
        hint="If the type has an example, that is sent as the data."
      />
    </Dialog>
  );
}

const Delete = ({ endpoint }: Props) => (
  <DeleteDialog name="the endpoint" path={pathOf(endpoint)} leadsTo="/endpoints">
    <strong>{titleOf(endpoint)}</strong> will get nothing more, and its waiting deliveries are cancelled. This cannot be
    undone.
  </DeleteDialog>
);

function Trouble({ endpoint: { status, status_reason, failing_since, last_error, last_response_status } }: Props) {
  if (status === 'disabled')
    return (
      <Notice tone="bad" title={`It is disabled. ${status_reason}`}>
        Its deliveries fail at once. Enable it when it works again.
      </Notice>
    );
  if (status_reason)
    return (
      <Notice tone="warn" title={status_reason}>
        Its deliveries wait until the OAuth2 server gives a token.
      </Notice>
    );
  if (!failing_since) return null;
  return (
    <Notice
      tone="warn"
      title={last_error ?? (last_response_status ? `It answers HTTP ${last_response_status}` : 'It is failing')}
    >
      The first of these failures was <Ago at={failing_since} />. It is disabled if its deliveries keep running out of
      attempts for 5 days.
    </Notice>
  );
}

export function EndpointHeading({ endpoint, form, forTenant }: Props & { form: ComponentChild; forTenant?: boolean }) {
  const path = pathOf(endpoint);
  const isLocked = forTenant && endpoint.paused_by === 'operator';
  return (
    <>
      <Heading parent={['Endpoints', '/endpoints']} title={titleOf(endpoint)} status={endpoint.status}>
        {!isLocked && <DialogButton dialog={<Delete endpoint={endpoint} />}>Delete…</DialogButton>}
        <DialogButton dialog={form}>Edit…</DialogButton>
        <DialogButton dialog={<Secret endpoint={endpoint} />}>Secret…</DialogButton>
        {isLocked ? null : endpoint.status === 'disabled' ? (
          <PostButton path={`${path}/resume`} done="Enabled the endpoint">
            Enable
          </PostButton>
        ) : (
          <>
            <PauseButton path={path} name="the endpoint" paused={endpoint.status === 'paused'} />
            <DialogButton dialog={<SendTest endpoint={endpoint} forTenant={forTenant} />}>Send a test…</DialogButton>
          </>
        )}
      </Heading>
      {isLocked && (
        <Notice tone="warn" title="The sender of your events has paused this endpoint">
          Only they can resume or delete it, so ask them when it is ready.
        </Notice>
      )}
      <Trouble endpoint={endpoint} />
      {!isLocked && <Missed endpoint={endpoint} />}
    </>
  );
}

export const endpointFacts = ({
  id,
  url,
  event_types,
  health,
  headers,
  auth,
  signature,
  body_format,
  tls,
  tls_expires_at,
  created_at,
}: Endpoint) => ({
  Id: <code>{id}</code>,
  URL: <Url url={url} />,
  'Event types': event_types.join(', ') || 'None',
  Health: <Badge status={health} />,
  Headers: Object.keys(headers).join(', '),
  OAuth2: auth?.type === 'oauth2' && `${auth.client_id} at ${auth.token_url}`,
  'User name': auth?.type === 'basic' && auth.username,
  Signature: signature && describeScheme(signature.scheme),
  Body: body_format === 'data' && "An event's data alone",
  Certificate: tls_expires_at && (
    <>
      Expires <When at={tls_expires_at} />
    </>
  ),
  Authority: tls?.ca && 'A private one',
  Created: <When at={created_at} />,
});
