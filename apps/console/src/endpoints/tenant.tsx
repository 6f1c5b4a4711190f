import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { BULK_TIMEOUT_MS } from '../app/use-counted.ts';
import { PortalLinkButton } from '../settings/portal.tsx';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/fields.tsx';
import type { FormContent } from '../ui/form.ts';
import { plural } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { StatsChart } from './stats.tsx';

type Props = { tenant: string };

const pathOf = (tenant: string) => `/tenants/${encodeURIComponent(tenant)}`;

function Erase({ tenant }: Props) {
  const { scoped } = useApp();
  async function submit({ values }: FormContent<{ name: string }>) {
    if (values.name !== tenant.trim()) throw new Error("That is not this tenant's name");
    const { count } = await call<{ count: number }>('DELETE', scoped(pathOf(tenant)), { timeoutMs: BULK_TIMEOUT_MS });
    return `Erased the tenant, with ${plural(count, 'delivery')}`;
  }
  return (
    <Dialog title="Erase the tenant?" confirm="Erase" danger submit={submit}>
      <p>
        The endpoints, links, events, deliveries and stats of <strong>{tenant}</strong> are deleted, and what has not
        been sent never will be. This cannot be undone.
      </p>
      <Field name="name" label="Type the tenant's name" required />
    </Dialog>
  );
}

/** Stands above a list that is filtered to one tenant. */
export function TenantPanel({ tenant }: Props) {
  const { scoped, href } = useApp();
  const endLinks = async () =>
    `Ended ${plural((await call<{ count: number }>('DELETE', scoped(`${pathOf(tenant)}/portal`))).count, 'link')}`;
  return (
    <>
      <Card title={`Tenant ${tenant}`}>
        <div class="card-row">
          <span>
            <a href={href('/events', { tenant })}>Events</a> · <a href={href('/deliveries', { tenant })}>Deliveries</a>{' '}
            · <a href={href('/audit', { actor_id: tenant })}>What they did in the portal</a>
          </span>
        </div>
        <div class="card-row">
          <div class="actions">
            <PortalLinkButton tenant={tenant} />
            <ActionButton action={endLinks}>End all links</ActionButton>
            <DialogButton dialog={<Erase tenant={tenant} />}>Erase…</DialogButton>
          </div>
        </div>
      </Card>
      <StatsChart key={tenant} of={{ tenant }} />
    </>
  );
}
