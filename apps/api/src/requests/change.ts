import { isFinished } from '@sendwell/core/delivery/model';
import { openPayload } from '@sendwell/core/delivery/payload';
import { conflict, forbidden, invalid, notFound, overPlan } from '@sendwell/core/errors';
import { KB } from '@sendwell/core/fields';
import { isHidden, type Project } from '@sendwell/core/projects/project';
import { mayRedirectReplay } from '@sendwell/core/projects/scopes';
import { moveInput, replayInput } from '@sendwell/core/requests/input';
import { enqueuedRequest, requestDetail, requestStatus } from '@sendwell/core/requests/objects';
import { replaySpec } from '@sendwell/core/requests/replay';
import { collecting, guardedUrl, readTiming } from '@sendwell/core/requests/spec';
import { DAY } from '@sendwell/core/time';
import { cancelDeliveries, type Cancellation } from '@sendwell/store/deliveries/cancel';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { findFullDelivery } from '@sendwell/store/deliveries/find';
import { moveIfWaiting } from '@sendwell/store/deliveries/move';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { acceptRequest } from './create.ts';
import { readDetail, requestRef } from './read.ts';

function beyondHistory({ plan }: Project, finishedAt: Date, now: number) {
  const age = Math.ceil((now - finishedAt.getTime()) / DAY);
  const limit = plan.history_retention_days;
  const details = { resource: 'history_retention_days', used: age, limit, requested: age, resets_at: null };
  return overPlan(`This request ended before the plan's ${limit} days of history`, details);
}

export const changeRoutes = (context: ApiContext): Route[] => {
  const { store, wakeups, settings } = context;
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
        const to = collecting((report) => readTiming(body, store.clock.now(), report));
        const moved = await moveIfWaiting(store.db, requestRef(project, params.id), to);
        if (moved) wakeups.publish(wakeupsAfterChange([moved]));
        const detail = await readDetail(context, project, params.id);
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
      responses: { 200: requestDetail, 202: requestDetail.describe('It is being delivered, and will not be retried') },
      async handle({ project, params }) {
        // Read first, so that nothing but a visible request is ever touched.
        await readDetail(context, project, params.id);
        const cancellation: Cancellation = {
          projectId: project.id,
          ids: [params.id],
          reason: 'cancelled-by-admin',
          running: 'mark',
        };
        const cancelled = await store.db.transaction((sql) => cancelDeliveries(sql, store.factory, cancellation));
        wakeups.publish(cancelled.wakeups);
        const detail = await readDetail(context, project, params.id);
        if (cancelled.rows[0]?.status === 'delivering' || detail.status === 'delivering') return respond(202, detail);
        if (detail.status !== 'cancelled') throw conflict(`This request has already ${detail.status}`);
        return respond(200, detail);
      },
    }),
    route({
      method: 'post',
      path: '/requests/:id/replay',
      operationId: 'replayRequest',
      scope: 'manage',
      summary: 'Send a finished request again, as a new request',
      body: replayInput,
      maxBytes: 256 * KB,
      idempotent: true,
      responses: { 201: enqueuedRequest },
      async handle(call) {
        const { project, params, body } = call;
        const now = store.clock.now();
        const source = await findFullDelivery(store.db, requestRef(project, params.id));
        if (!source) throw notFound('request');
        if (!isFinished(source.status))
          throw conflict(`Only a finished request can be replayed, and this one is ${requestStatus(source, now)}`);
        if (isHidden(source, project, now)) throw beyondHistory(project, source.finished_at!, now);
        const overrides = { url: guardedUrl(settings.guard, body.url ?? source.url, 'url'), headers: body.headers };
        if (overrides.url.href !== source.url && !mayRedirectReplay(call.scopes))
          throw forbidden('A replay to another URL reveals the body, so this key would also need the scope payloads');
        const spec = replaySpec(source, openPayload(store.keyring, project.id, source.payload), overrides);
        return acceptRequest(context, call, { ...spec, traceparent: call.traceparent });
      },
    }),
  ];
};
