import type { portalSettingsObject } from '@sendwell/endpoints/rules/portal/schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Checkbox, Copyable, DurationField, Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { Card } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';

type Settings = Shape<typeof portalSettingsObject>;

function OriginsForm({ path, origins }: { path: string; origins: string[] }) {
  async function submit({ changes: { frame_origins } }: FormContent<Settings>) {
    if (frame_origins !== undefined) await call('PUT', path, { body: { frame_origins: frame_origins ?? [] } });
    return 'Saved the origins';
  }
  return (
    <Dialog title="Sites that may frame the portal" confirm="Save" submit={submit}>
      <Field
        name="frame_origins"
        label="Origins"
        hint="One to a line."
        format="list"
        rows={3}
        initial={origins.join('\n')}
        placeholder="https://app.example.com"
      />
    </Dialog>
  );
}

function PortalLinkForm({ tenant }: { tenant?: string }) {
  const { scoped } = useApp();
  async function submit({ values: { tenant: name, ...body } }: FormContent<{ tenant: string }>) {
    const { url } = await call<{ url: string }>('POST', scoped(`/tenants/${encodeURIComponent(name)}/portal`), {
      body,
    });
    return (
      <Dialog title={`The portal of ${name}`}>
        <Copyable label="Portal link" value={url} />
      </Dialog>
    );
  }
  return (
    <Dialog title="Create a portal link" confirm="Create" submit={submit}>
      <p>Whoever has the link can manage this tenant's endpoints and read its events.</p>
      <Field name="tenant" label="Tenant" initial={tenant} required />
      <DurationField name="expires_in" label="Good for" placeholder="1 h" hint="At most 30 d." />
      <Checkbox name="read_only" label="Read only" hint="It can change nothing, and shows no secret." />
    </Dialog>
  );
}

export const PortalLinkButton = ({ tenant }: { tenant?: string }) => (
  <DialogButton scope="redirect" dialog={<PortalLinkForm tenant={tenant} />}>
    Portal link…
  </DialogButton>
);

export function PortalCard() {
  const path = useApp().scoped('/portal');
  return (
    <Card title="Customer portal" aside={<PortalLinkButton />}>
      <Loaded reading={useRead<Settings>(path)}>
        {({ frame_origins: origins }) => (
          <div class="card-row">
            <span>
              {origins.length > 0
                ? `It may be shown in a frame by ${origins.join(', ')}.`
                : 'No site may show it in a frame.'}
            </span>
            <DialogButton dialog={<OriginsForm path={path} origins={origins} />}>Allow sites…</DialogButton>
          </div>
        )}
      </Loaded>
    </Card>
  );
}
