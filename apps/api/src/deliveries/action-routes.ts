// The actions on one delivery. Those of /requests are the same, for the one kind.
import { invalid } from '@sendwell/core/errors';
import { collecting } from '@sendwell/core/problems';
import { moveInput, replayInput } from '@sendwell/core/requests/input';
import { kindOf } from '@sendwell/core/requests/kinds';
import { deliveryDetail, enqueuedRequest } from '@sendwell/core/requests/objects';
import { readTiming } from '@sendwell/core/requests/spec';
import { readClock } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { cancelOne } from '@sendwell/http/deliveries/cancel';
import { moveOne } from '@sendwell/http/deliveries/move';
import { findReplayable, MAX_REPLAY_BYTES, replayOne } from '@sendwell/http/deliveries/replay';
import { type Route, route } from '@sendwell/http/route';

const CANCEL = {
  method: 'post',
  scope: 'manage',
  responses: { 200: deliveryDetail, 202: deliveryDetail.describe('It is being delivered, and will not be retried') },
} as const;

const REPLAY = {
  method: 'post',
  scope: 'manage',
  body: replayInput,
  maxBytes: MAX_REPLAY_BYTES,
  idempotent: true,
} as const;

export const actionRoutes = (context: ApiContext): Route[] => [
  route({
    ...CANCEL,
    path: '/deliveries/:id/cancel',
    operationId: 'cancelDelivery',
    summary: 'Cancel a delivery',
    handle: ({ project, params: { id } }) => cancelOne(context, project, id, kindOf(id)),
  }),
  route({
    ...REPLAY,
    path: '/deliveries/:id/replay',
    operationId: 'replayDelivery',
    summary: 'Replay a finished delivery',
    responses: { 201: enqueuedRequest, 200: enqueuedRequest.describe('A job, which is replayed under its own id') },
    async handle(call) {
      const { id } = call.params;
      return replayOne(context, call, await findReplayable(context, call.project, id, kindOf(id)));
    },
  }),
  route({
    method: 'post',
    path: '/deliveries/:id/send-now',
    operationId: 'sendDeliveryNow',
    scope: 'manage',
    summary: 'Make a waiting delivery due now. Limits still apply',
    idempotent: true,
    responses: { 200: deliveryDetail },
    handle: ({ project, params: { id }, idempotency }) => moveOne(context, { project, idempotency }, id, kindOf(id)),
  }),
  route({
    ...CANCEL,
    path: '/requests/:id/cancel',
    operationId: 'cancelRequest',
    summary: 'Cancel a request',
    handle: ({ project, params }) => cancelOne(context, project, params.id, 'request'),
  }),
  route({
    ...REPLAY,
    path: '/requests/:id/replay',
    operationId: 'replayRequest',
    summary: 'Replay a finished request, as a new request',
    responses: { 201: enqueuedRequest },
    handle: async (call) => replayOne(context, call, await findReplayable(context, call.project, call.params.id)),
  }),
  route({
    method: 'patch',
    path: '/requests/:id',
    operationId: 'moveRequest',
    scope: 'manage',
    summary: 'Move a waiting request to another time',
    body: moveInput,
    responses: { 200: deliveryDetail },
    async handle({ project, params, body }) {
      if (body.delay == null && !body.scheduled_at) throw invalid({ delay: ['Give delay or scheduled_at'] });
      const to = collecting((report) => readTiming(body, readClock(context.store.clock), report));
      return moveOne(context, { project }, params.id, 'request', to);
    },
  }),
];
