import type { Kind } from '@sendwell/core/delivery/model';
import { conflict, invalid } from '@sendwell/core/errors';
import { collecting } from '@sendwell/core/problems';
import type { Project } from '@sendwell/core/projects/project';
import { moveInput, replayInput } from '@sendwell/core/requests/input';
import { nounOf } from '@sendwell/core/requests/kinds';
import { enqueuedRequest, requestDetail } from '@sendwell/core/requests/objects';
import { readTiming } from '@sendwell/core/requests/spec';
import { readClock } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { cancelNow } from '@sendwell/http/deliveries/cancel';
import { readDetail, requestRef } from '@sendwell/http/deliveries/read';
import { findReplayable, MAX_REPLAY_BYTES, replayRequest } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { moveIfWaiting } from '@sendwell/store/deliveries/move';

export const CANCEL_RESPONSES = {
  200: requestDetail,
  202: requestDetail.describe('It is being delivered, and will not be retried'),
};

export async function cancelOne(context: ApiContext, project: Project, id: string, kind: Kind) {
  // Read first, so that nothing but a visible delivery of this kind is ever touched.
  await readDetail(context, project, id, kind);
  const [changed] = await cancelNow(context, project.id, [id]);
  const detail = await readDetail(context, project, id, kind);
  if (changed?.status === 'delivering' || detail.status === 'delivering') return respond(202, detail);
  if (detail.status !== 'cancelled') throw conflict(`This ${nounOf(kind)} has already ${detail.status}`);
  return respond(200, detail);
}

export const changeRoutes = (context: ApiContext): Route[] => {
  const { store, wakeups } = context;
  return [
    route({
      method: 'patch',
      path: '/requests/:id',
      operationId: 'moveRequest',
      scope: 'manage',
      summary: 'Move a waiting request to another time',
      body: moveInput,
      responses: { 200: requestDetail },
      async handle({ project, params, body }) {
        if (body.delay == null && !body.scheduled_at) throw invalid({ delay: ['Give delay or scheduled_at'] });
        const to = collecting((report) => readTiming(body, readClock(store.clock), report));
        const moved = await moveIfWaiting(store.db, requestRef(project, params.id), to);
        if (moved) wakeups.publish(wakeupsAfterChange([moved]));
        const detail = await readDetail(context, project, params.id);
        if (!moved && detail.waiting && detail.expires_at) {
          const problem = `It expires at ${detail.expires_at}, so it would fail without being sent`;
          throw invalid({ [body.scheduled_at ? 'scheduled_at' : 'delay']: [problem] });
        }
        if (!moved) throw conflict(`Only a waiting request can be moved, and this one is ${detail.status}`);
        return respond(200, detail);
      },
    }),
    route({
      method: 'post',
      path: '/requests/:id/cancel',
      operationId: 'cancelRequest',
      scope: 'manage',
      summary: 'Cancel a request',
      responses: CANCEL_RESPONSES,
      handle: ({ project, params }) => cancelOne(context, project, params.id, 'request'),
    }),
    route({
      method: 'post',
      path: '/requests/:id/replay',
      operationId: 'replayRequest',
      scope: 'manage',
      summary: 'Send a finished request again, as a new request',
      body: replayInput,
      maxBytes: MAX_REPLAY_BYTES,
      idempotent: true,
      responses: { 201: enqueuedRequest },
      handle: async (call) => replayRequest(context, call, await findReplayable(context, call.project, call.params.id)),
    }),
  ];
};
