import { RawJson } from '@sendwell/core/json';
import type { Project } from '@sendwell/core/projects/project';
import { viewEnqueued } from '@sendwell/core/requests/objects';
import { TEST_DETAILS } from '@sendwell/core/requests/test-mark';
import { readClock } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import type { Call } from '@sendwell/http/route';
import type { Endpoint } from '../../rules/endpoints/model.ts';
import { buildEvent, eventSpecs } from '../../rules/events/event.ts';
import { targetOf } from '../../store/endpoints/targets.ts';
import { eventBodies } from '../../store/events/insert.ts';
import { findEventType } from '../../store/events/types.ts';

const SAMPLE_TYPE = 'sendwell.test';

/** Sends an event to one endpoint, whatever types it is subscribed to. It has one attempt, so that a failure shows at once. */
export async function sendSample(
  { store, prisma, intake }: ApiContext,
  call: Call<Project, unknown, { type?: string | null }>,
  endpoint: Endpoint,
) {
  const { project, body, idempotency } = call;
  const type = body.type ?? SAMPLE_TYPE;
  const example = (await findEventType(prisma, { project_id: project.id, name: type }))?.example;
  const input = { type, data: example ? new RawJson(example) : { test: true }, tenant: endpoint.tenant || null };
  const event = buildEvent(store.keyring, project.id, input, { time: readClock(store.clock), requestCount: 1 });
  const [spec] = eventSpecs({ ...targetOf(endpoint), max_attempts: 1 }, [event]);
  const deliveries = await intake.build(call, [{ ...spec!, details: { ...spec!.details, ...TEST_DETAILS } }]);
  const response = () => respond(201, viewEnqueued(deliveries[0]!));
  return intake.accept(project.id, {
    bodies: eventBodies([{ ...event, test: true }]),
    deliveries,
    idempotency,
    response,
  });
}
