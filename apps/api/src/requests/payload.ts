import { notFound } from '@sendwell/core/errors';
import { isHidden } from '@sendwell/core/projects/project';
import { payloadObject } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { requestRef } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { findFullDelivery } from '@sendwell/store/deliveries/find';
import { readPayload } from '@sendwell/store/deliveries/replay';

export const payloadRoutes = ({ store }: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/requests/:id/payload',
    operationId: 'getRequestPayload',
    scope: 'payloads',
    summary: "Read a request's body. Each read is listed in the audit",
    responses: { 200: payloadObject },
    async handle({ project, params, reserve }) {
      const row = await findFullDelivery(store.db, requestRef(project, params.id));
      if (!row || isHidden(row, project, store.clock.now())) throw notFound('request');
      const { body } = await readPayload(store, row, reserve);
      return respond(200, { content_type: row.content_type, body_base64: body.toString('base64') });
    },
  }),
];
