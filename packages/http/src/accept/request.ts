import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import type { Project } from '@sendwell/core/projects/project';
import { enqueuedRequest, viewEnqueued } from '@sendwell/core/requests/objects';
import type { Accepted } from '@sendwell/store/deliveries/accept';
import type { z } from 'zod';
import type { ApiContext } from '../context.ts';
import { respond } from '../envelope.ts';
import type { Call } from '../route.ts';

type AnyCall = Call<Project, unknown, unknown>;

type Enqueued = z.output<typeof enqueuedRequest>;

export const viewAccepted = (accepted: Accepted[]): Enqueued[] =>
  accepted.map(({ delivery, hit }) => viewEnqueued(delivery, hit));

export const respondWithOne = ([one]: Enqueued[]) => respond(one!.deduped ? 200 : 201, one);

/** For a request that cannot carry an `idempotency_key` of its own. */
export async function acceptRequest({ intake }: ApiContext, call: AnyCall, spec: DeliverySpec) {
  const deliveries = await intake.build(call, [spec]);
  return intake.accept(call.project.id, {
    deliveries,
    idempotency: call.idempotency,
    response: (accepted) => respondWithOne(viewAccepted(accepted)),
  });
}
