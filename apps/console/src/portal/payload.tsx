import type { payloadObject } from '@sendwell/core/requests/objects';
import type { Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Body } from '../deliveries/payload.tsx';
import { Card } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';

/** It is read once, because each read is listed in the operator's audit. */
export const EventPayload = ({ id }: { id: string }) => (
  <Card title="Payload">
    <Loaded reading={useRead<Shape<typeof payloadObject>>(useApp().scoped(`/events/${id}/payload`), { everyMs: 0 })}>
      {(payload) => <Body id={id} payload={payload} />}
    </Loaded>
  </Card>
);
