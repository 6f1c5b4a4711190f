import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import type { Project } from '@sendwell/core/projects/project';
import {
  batchInput,
  MAX_BATCH_BYTES,
  MAX_BODY_BYTES,
  MAX_REQUEST_BYTES,
  requestInput,
} from '@sendwell/core/requests/input';
import { enqueuedRequest, viewEnqueued } from '@sendwell/core/requests/objects';
import { quickSendHeaders, quickSendSpec } from '@sendwell/core/requests/quick-send';
import { batchSpecs, requestSpec } from '@sendwell/core/requests/spec';
import type { Accepted } from '@sendwell/store/deliveries/accept';
import type { ApiResponse } from '@sendwell/store/idempotency';
import { z } from 'zod';
import { type ApiContext, specContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { type Call, route, type Route } from '../http/route.ts';

const QUICK_SEND = '/send/';

type AnyCall = Call<Project, unknown, unknown>;

const respondWithOne = ([one]: Accepted[]) => respond(one!.hit ? 200 : 201, viewEnqueued(one!.delivery, one!.hit));

const respondWithBatch = (accepted: Accepted[]) =>
  respond(201, { items: accepted.map(({ delivery, hit }) => viewEnqueued(delivery, hit)) });

async function acceptRequests(
  { intake }: ApiContext,
  { project, idempotency }: AnyCall,
  specs: DeliverySpec[],
  toResponse: (accepted: Accepted[]) => ApiResponse,
) {
  const deliveries = await intake.build(project.id, specs);
  return intake.accept(project.id, { deliveries, idempotency, response: toResponse });
}

export const acceptRequest = (context: ApiContext, call: AnyCall, spec: DeliverySpec) =>
  acceptRequests(context, call, [spec], respondWithOne);

export const createRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'post',
    path: '/requests',
    operationId: 'createRequest',
    scope: 'send',
    summary: 'Accept a request for delivery',
    body: requestInput,
    maxBytes: MAX_REQUEST_BYTES,
    idempotent: true,
    responses: { 201: enqueuedRequest, 200: enqueuedRequest.describe('The dedupe key matched a live request') },
    handle: (call) => acceptRequest(context, call, requestSpec(call.body, specContext(context, call.traceparent))),
  }),
  route({
    method: 'post',
    path: '/requests/batch',
    operationId: 'createRequestBatch',
    scope: 'send',
    summary: 'Accept up to 1,000 requests, all or none',
    body: batchInput,
    maxBytes: MAX_BATCH_BYTES,
    idempotent: true,
    responses: { 201: z.object({ items: z.array(enqueuedRequest) }) },
    handle: (call) =>
      acceptRequests(
        context,
        call,
        batchSpecs(call.body.requests, specContext(context, call.traceparent)),
        respondWithBatch,
      ),
  }),
  route({
    method: 'post',
    path: `${QUICK_SEND}*url`,
    operationId: 'quickSend',
    scope: 'send',
    summary: 'Forward this body to the URL that follows, unencoded, in the path',
    raw: quickSendHeaders,
    maxBytes: MAX_BODY_BYTES,
    idempotent: true,
    responses: { 201: enqueuedRequest },
    handle(call) {
      const url = call.req.url!;
      const destination = url.slice(url.indexOf(QUICK_SEND) + QUICK_SEND.length);
      return acceptRequest(
        context,
        call,
        quickSendSpec(destination, call.req.headers, call.bytes, specContext(context, call.traceparent)),
      );
    },
  }),
];
