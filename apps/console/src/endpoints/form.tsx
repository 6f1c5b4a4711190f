// The console and the portal share this form. The console adds the fields that only the operator has.
import type { PortalEndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { ComponentChildren } from 'preact';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { rateOf } from '../flow/limits.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Copyable, Field, HeadersField, JsonField, REDACTED_HINT } from '../ui/fields.tsx';
import type { FormContent, Values } from '../ui/form.ts';
import { EventTypesField } from './event-types-field.tsx';

/** The API takes each of these whole, so a change to one of its fields sends all. With none filled in, it is cleared. */
const GROUPS: Record<string, (given: Values) => Values | null> = {
  auth: (given) =>
    (given.username ?? given.password)
      ? { type: 'basic', username: '', password: '', ...given }
      : { type: 'oauth2', ...given },
  signature: (given) => (given.scheme ? given : null),
  tls: (given) => given,
  rate: rateOf,
};

function bodyOf({ values, changes }: FormContent): Values {
  const groups = Object.entries(GROUPS).flatMap(([name, whole]) =>
    changes[name] ? [[name, values[name] ? whole(values[name] as Values) : null] as const] : [],
  );
  return { ...changes, ...Object.fromEntries(groups) };
}

type Props = { endpoint?: PortalEndpointObject };

function Credentials({ endpoint }: Props) {
  const { headers = {}, auth: given, tls } = endpoint ?? {};
  const [auth, basic] = [given?.type === 'oauth2' ? given : undefined, given?.type === 'basic' ? given : undefined];
  return (
    <>
      <details open={Object.keys(headers).length > 0}>
        <summary>Headers</summary>
        <HeadersField label="Sent with every request" stored={headers} placeholder="X-Api-Key: secret" />
      </details>
      <details open={!!basic}>
        <summary>User name and password</summary>
        <div class="pair">
          <Field name="auth.username" label="User name" initial={basic?.username} />
          <Field
            name="auth.password"
            label="Password"
            format="raw"
            initial={basic?.password}
            hint={basic && REDACTED_HINT}
          />
        </div>
      </details>
      <details open={!!auth}>
        <summary>OAuth2</summary>
        <Field name="auth.token_url" label="Token URL" initial={auth?.token_url} />
        <Field name="auth.client_id" label="Client id" initial={auth?.client_id} />
        <Field
          name="auth.client_secret"
          label="Client secret"
          initial={auth?.client_secret}
          hint={auth?.client_secret ? REDACTED_HINT : 'With a client certificate, it may be left empty.'}
        />
        <div class="pair">
          <Field name="auth.scope" label="Scope" initial={auth?.scope} />
          <Field name="auth.audience" label="Audience" initial={auth?.audience} />
        </div>
        <JsonField
          name="auth.params"
          label="Further parameters, as JSON"
          stored={Object.keys(auth?.params ?? {}).length > 0 ? auth!.params : undefined}
          placeholder='{"resource": "https://api.example.com"}'
        />
        <HeadersField
          name="auth.headers"
          label="Sent to the token URL"
          stored={auth?.headers}
          placeholder="X-Gateway-Key: secret"
        />
      </details>
      <details open={!!tls}>
        <summary>Mutual TLS</summary>
        <Field
          name="tls.cert"
          label="Client certificate, in PEM"
          initial={tls?.cert}
          rows={2}
          hint={tls ? REDACTED_HINT : undefined}
        />
        <Field name="tls.key" label="Private key, in PEM" initial={tls?.key} rows={2} />
        <Field name="tls.ca" label="Private authority, in PEM" initial={tls?.ca} rows={2} />
      </details>
    </>
  );
}

type Made = { id: string; secret: string };

function Created({ id, secret }: Made) {
  const { go, href } = useApp();
  return (
    <Dialog title="The endpoint is ready" submit={async () => go(href(`/endpoints/${id}`))}>
      <p>Its requests are signed with this secret, which any Standard Webhooks library can verify.</p>
      <Copyable label="Signing secret" value={secret} />
    </Dialog>
  );
}

export function EndpointForm({
  endpoint,
  sourceId,
  children,
}: Props & { sourceId?: string | null; children?: ComponentChildren }) {
  const { scoped } = useApp();

  async function submit(content: FormContent) {
    const body = { ...bodyOf(content), source: sourceId ?? undefined };
    if (!endpoint) return <Created {...await call<Made>('POST', scoped('/endpoints'), { body, createsOnly: true })} />;
    await call('PATCH', scoped(`/endpoints/${endpoint.id}`), { body });
    return 'Saved the endpoint';
  }

  return (
    <Dialog
      title={endpoint ? 'Edit the endpoint' : 'Add an endpoint'}
      confirm={endpoint ? 'Save' : 'Add'}
      submit={submit}
    >
      {endpoint && <p>A change also applies to the deliveries that are waiting.</p>}
      <Field name="url" label="URL" initial={endpoint?.url} placeholder="https://example.com/webhooks" required />
      <Field name="name" label="Name" initial={endpoint?.name} />
      {sourceId ? (
        <Field
          name="event_types"
          label="Event types"
          format="list"
          initial={endpoint?.event_types.join(', ') ?? '*'}
          hint="The provider's own. End a name with .* for a group."
        />
      ) : (
        <EventTypesField initial={endpoint?.event_types} />
      )}
      {children}
      <Credentials endpoint={endpoint} />
    </Dialog>
  );
}
