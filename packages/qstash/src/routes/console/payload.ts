import { forbidden } from '@sendwell/core/errors';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import type { MessageDetails } from '../../protocol/deliveries.ts';
import { readOneMessage } from '../messages.ts';
import { responses } from './shared.ts';

export const payloadRoute = (context: ApiContext) =>
  route({
    method: 'get',
    path: '/qstash/messages/:id/payload',
    operationId: 'getMessagePayload',
    scope: 'payloads',
    summary: "Read a message's body. Each read is listed in the audit",
    responses,
    async handle(call) {
      const { details, payload } = await readOneMessage(context, call, call.params.id);
      if ((details as MessageDetails).redact?.body) throw forbidden('Its publisher asked for the body to be redacted');
      return respond(200, { body_base64: payload.body.toString('base64') });
    },
  });
