import { ApiError, invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { allows } from '@sendwell/core/projects/scopes';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { wrapKey } from '../../protocol/token.ts';
import { responses } from './shared.ts';

/** A token holds an API key. Only a key's hash is stored, and a login is a cookie, so the operator must give the key. */
export const tokenRoute = ({ projectKeys }: ApiContext) =>
  route({
    method: 'post',
    path: '/qstash/token',
    operationId: 'getQstashToken',
    scope: 'send',
    summary: 'Put an API key into the form of a QStash token',
    body: z.strictObject({ api_key: field.key }),
    responses,
    async handle({ project, body, req }) {
      const holder = await projectKeys.authenticate(req, body.api_key).catch((error: unknown) => {
        // A 401 would tell the console that its own login has ended.
        if (!(error instanceof ApiError && error.code === 'unauthorized')) throw error;
      });
      if (holder?.project.id !== project.id) throw invalid({ api_key: ['It is not a working key of this project'] });
      if (!allows(holder.scopes, 'send')) throw invalid({ api_key: ['It needs the scope send'] });
      return respond(200, { token: wrapKey(project.id, body.api_key) });
    },
  });
