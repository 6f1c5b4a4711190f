import type { Endpoint } from '@sendwell/core/endpoints/model';
import { TEST_DETAILS } from '@sendwell/core/endpoints/test-event';
import { buildEvent, eventSpecs } from '@sendwell/core/events/event';
import { RawJson } from '@sendwell/core/json';
import type { Project } from '@sendwell/core/projects/project';
import { viewEnqueued } from '@sendwell/core/requests/objects';
import { findEventType } from '@sendwell/store/events/types';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import type { Call } from '../http/route.ts';

const SAMPLE_TYPE = 'sendwell.test';

/** Sends an event to one endpoint, whatever types it is subscribed to. It has one attempt, so that a failure shows at once. */
export async function sendSample(
  { store, prisma, intake }: ApiContext,
  { project, body, idempotency }: Call<Project, unknown, { type?: string | null }>,
  endpoint: Endpoint,
) {
  const type = body.type ?? SAMPLE_TYPE;
  const example = (await findEventType(prisma, { project_id: project.id, name: type }))?.example;
  const input = { type, data: example ? new RawJson(example) : { test: true }, tenant: endpoint.tenant || null };
  const event = buildEvent(store.keyring, project.id, input, {
    now: store.clock.now(),
    requestCount: 1,
    dataField: 'type',
  });
  const [spec] = eventSpecs({ ...endpoint, max_attempts: 1 }, [event]);
  const deliveries = await intake.build(project.id, [{ ...spec!, details: { ...spec!.details, ...TEST_DETAILS } }]);
  const response = () => respond(201, viewEnqueued(deliveries[0]!));
  return intake.accept(project.id, { events: [{ ...event, test: true }], deliveries, idempotency, response });
}
