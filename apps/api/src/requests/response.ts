import { openResponse, viewResponse } from '@sendwell/core/delivery/kept-response';
import { notFound } from '@sendwell/core/errors';
import { CONTENT_SCOPES } from '@sendwell/core/projects/scopes';
import { responseObject } from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { readDetail } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { readResponses } from '@sendwell/store/engine/responses';

export const responseRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/requests/:id/response',
    operationId: 'getRequestResponse',
    scope: CONTENT_SCOPES,
    summary: 'Read the last response to a request that has keep_response. Each read is listed in the audit',
    responses: { 200: responseObject },
    async handle({ project, params }) {
      const { db, keyring } = context.store;
      const { id, keep_response } = await readDetail(context, project, params.id);
      const sealed = (await readResponses(db, [id])).get(id);
      if (!sealed) throw notFound(`response: ${keep_response ? 'none has arrived' : 'keep_response was not set'}`);
      return respond(200, viewResponse(openResponse(keyring, project.id, sealed)));
    },
  }),
];
