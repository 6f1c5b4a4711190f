import type { Project } from '@sendwell/core/projects/project';
import { limitCallbacks } from '@sendwell/core/requests/callbacks';
import {
  batchInput,
  MAX_BATCH_BYTES,
  MAX_BODY_BYTES,
  MAX_REQUEST_BYTES,
  type RequestInput,
  requestInput,
} from '@sendwell/core/requests/input';
import { enqueuedRequest } from '@sendwell/core/requests/objects';
import { quickSendHeaders, quickSendSpec } from '@sendwell/core/requests/quick-send';
import { batchSpecs, requestSpec } from '@sendwell/core/requests/spec';
import { acceptItems } from '@sendwell/http/accept/items';
import { acceptRequest, respondWithOne, viewAccepted } from '@sendwell/http/accept/request';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readReserved } from '@sendwell/http/reserve';
import { type Call, type Route, route } from '@sendwell/http/route';
import { z } from 'zod';

const QUICK_SEND = '/send/';
const BATCH_ITEM_BYTES = 256;

async function contextFor(context: ApiContext, projectId: string, inputs: RequestInput[]) {
  if (!inputs.some((input) => input.endpoint)) return specContext(context);
  const names = inputs.map((input) => input.endpoint);
  const endpoints = await context.store.directory.find(context.store.db, projectId, names);
  return { ...specContext(context), endpoints };
}

function createOne(context: ApiContext, call: Call<Project, unknown, RequestInput>) {
  const { project, scopes, body, idempotency } = call;
  return acceptItems(context, project.id, {
    kind: 'request',
    items: [body],
    idempotency,
    async prepare() {
      const spec = requestSpec(body, await contextFor(context, project.id, [body]));
      return {
        deliveries: await context.intake.build(call, [limitCallbacks(spec, scopes)]),
        views: viewAccepted,
      };
    },
    response: respondWithOne,
  });
}

function createBatch(context: ApiContext, call: Call<Project, unknown, { requests: RequestInput[] }>) {
  return acceptItems(context, call.project.id, {
    kind: 'request',
    items: call.body.requests,
    batchField: 'requests',
    idempotency: call.idempotency,
    async prepare(inputs) {
      const build = async () =>
        batchSpecs(inputs, await contextFor(context, call.project.id, inputs)).map((spec) =>
          limitCallbacks(spec, call.scopes),
        );
      // A short item still makes a whole row and a view, and takes its URL from its endpoint.
      const specs = await readReserved(call.reserve, build, (all) =>
        all.reduce((sum, { url }) => sum + BATCH_ITEM_BYTES + url.href.length, 0),
      );
      return { deliveries: await context.intake.build(call, specs), views: viewAccepted };
    },
    response: (items) => respond(201, { items }),
  });
}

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
    handle: (call) => createOne(context, call),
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
    handle: (call) => createBatch(context, call),
  }),
  route({
    method: 'post',
    path: `${QUICK_SEND}*url`,
    operationId: 'quickSend',
    scope: 'send',
    summary: 'Forward this body to the URL that follows in the path, as it is or percent-encoded',
    raw: quickSendHeaders,
    maxBytes: MAX_BODY_BYTES,
    idempotent: true,
    responses: { 201: enqueuedRequest },
    handle(call) {
      const url = call.req.url!;
      const destination = url.slice(url.indexOf(QUICK_SEND) + QUICK_SEND.length);
      return acceptRequest(context, call, quickSendSpec(destination, call.req, call.bytes, specContext(context)));
    },
  }),
];
