import type { PublishedEvent } from '@sendwell/endpoints/rules/events/schemas';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { MetadataField } from '../deliveries/request-fields.tsx';
import { BatchDialog } from '../ui/batch-dialog.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { DurationField, Field, JsonField } from '../ui/fields.tsx';
import { plural } from '../ui/format.ts';

export const PublishEvents = () => (
  <BatchDialog
    path="/events/batch"
    field="events"
    noun="event"
    like="/v1/events/batch"
    example={{ type: 'invoice.paid', data: { id: 'inv_1' } }}
  />
);

export function PublishEvent() {
  const { scoped, go, href } = useApp();
  return (
    <Dialog
      title="Publish an event"
      confirm="Publish"
      submit={async ({ values: body }) => {
        const { id, request_count } = await call<PublishedEvent>('POST', scoped('/events'), { body });
        go(href(`/events/${id}`));
        return `Published to ${plural(request_count, 'endpoint')}`;
      }}
    >
      <p>This is a real event. Every endpoint of its tenant that subscribes to its type gets it.</p>
      <Field name="type" label="Type" placeholder="invoice.paid" required />
      <Field name="tenant" label="Tenant" hint="Leave it empty for the endpoints that have no tenant." />
      <JsonField name="data" label="Data" rows={4} placeholder='{"id": "inv_1"}' required />
      <MetadataField />
      <div class="pair">
        <DurationField name="delay" label="Delay" />
        <Field name="concurrency_key" label="Concurrency key" />
      </div>
    </Dialog>
  );
}
