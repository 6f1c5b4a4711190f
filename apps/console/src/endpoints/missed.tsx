import type { PortalEndpointObject } from '@sendwell/endpoints/rules/endpoints/objects';
import type { recoveryResult } from '@sendwell/endpoints/rules/endpoints/schemas';
import { call, type Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { BULK_TIMEOUT_MS } from '../app/use-counted.ts';
import { useRead } from '../app/use-read.ts';
import { ActionButton } from '../ui/buttons.tsx';
import { plural } from '../ui/format.ts';
import { Notice } from '../ui/layout.tsx';
import { When } from '../ui/values.tsx';

type Result = Shape<typeof recoveryResult>;

/** Says what an endpoint has not received, and offers to send all of it. `name` is for a page about several endpoints. */
export function Missed({ endpoint, name = 'It' }: { endpoint: PortalEndpointObject; name?: string }) {
  const { scoped, can } = useApp();
  const path = scoped(`/endpoints/${endpoint.id}/recover`);
  const recover = (body: object, signal?: AbortSignal) =>
    call<Result>('POST', path, { body, signal, timeoutMs: BULK_TIMEOUT_MS });
  const { data } = useRead(can('manage') ? path : undefined, {
    everyMs: 30_000,
    load: (signal) => recover({ dry_run: true }, signal),
  });
  if (!data || data.resent + data.brought_forward === 0) return null;

  async function send() {
    const { resent, brought_forward } = await recover({});
    return `Sending ${plural(resent + brought_forward, 'delivery')}, oldest first`;
  }

  const { resent, brought_forward: waiting, first_missed_at } = data;
  const title =
    resent > 0 ? `${name} has missed ${plural(resent, 'event')}` : `${name} has ${plural(waiting, 'retry')} waiting`;
  return (
    <Notice tone="warn" title={title}>
      <p>
        {first_missed_at && (
          <>
            The first is from <When at={first_missed_at} />.{' '}
          </>
        )}
        {resent > 0 && waiting > 0 && `It also has ${plural(waiting, 'retry')} waiting. `}
        Once it works, each can be sent once and in order.
      </p>
      <div class="notice-action">
        <ActionButton primary action={send}>
          {endpoint.status === 'active'
            ? 'Send them now'
            : `${endpoint.status === 'paused' ? 'Resume' : 'Enable'} it and send them`}
        </ActionButton>
      </div>
    </Notice>
  );
}
