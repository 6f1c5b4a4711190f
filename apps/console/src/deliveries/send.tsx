import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { BatchDialog } from '../ui/batch-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { DurationField, Field } from '../ui/fields.tsx';
import { RequestFields } from './request-fields.tsx';

export const SendRequests = () => (
  <BatchDialog
    path="/requests/batch"
    field="requests"
    noun="request"
    like="/v1/requests/batch"
    example={{ url: 'https://example.com/hook', body: { order: 42 } }}
  />
);

export function SendRequest() {
  const { scoped, go, href } = useApp();
  return (
    <Dialog
      title="Send a request"
      confirm="Send"
      wide
      submit={async ({ values }) => {
        const { id, deduped } = await call<{ id: string; deduped: boolean }>('POST', scoped('/requests'), {
          body: values,
        });
        go(href(`/deliveries/${id}`));
        return deduped ? 'Its dedupe key matched, so this is the earlier request, updated' : 'Accepted';
      }}
    >
      <p>This is a real request. It is signed, retried and counted like any other.</p>
      <RequestFields>
        <DurationField name="delay" label="Delay" />
        <Field name="expires_at" label="Expires at" format="time" />
        <Field name="tenant" label="Tenant" />
      </RequestFields>
    </Dialog>
  );
}
