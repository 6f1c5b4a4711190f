// A call to a URL that `context.createWebhook` made. It carries no key, so the event's random id is its only secret.
import { MIB } from '@sendwell/core/bytes';
import { METHODS, type Method, takesBody } from '@sendwell/core/delivery/model';
import { invalid, notFound } from '@sendwell/core/errors';
import { isStorable } from '@sendwell/core/fields';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import { findProject } from '@sendwell/store/projects/projects';
import type { Request } from 'express';
import { paramsOf } from '../../routes/route.ts';
import { headerLists } from '../protocol/bodies.ts';
import { jsonBytes, takesResults } from '../protocol/model.ts';
import { readRunsByName } from '../store/runs.ts';
import { followResumes } from '../transitions/events.ts';
import { deliverEvent } from './events.ts';
import type { RunWriter } from './writer.ts';

export const WEBHOOK_PATH = '/v2/workflows/hooks/:project/*name/:event';

/** The SDK builds a `Request` from this, and would throw on a method or a host that one cannot have. */
function describeCall(req: Request, body: Buffer): Buffer {
  const proto = req.headers['x-forwarded-proto'] === 'https' ? 'https' : 'http';
  const host = URL.parse(`${proto}://${req.headers.host}`)?.host;
  if (!host) throw invalid({ host: ['Not a valid host'] });
  if (!METHODS.includes(req.method as Method)) throw invalid({ method: [`Must be one of ${METHODS.join(', ')}`] });
  const sent = body.length > 0 && takesBody(req.method as Method) ? body.toString('base64') : undefined;
  // The body has been unpacked by now.
  const { 'content-encoding': _, ...headers } = req.headers;
  return jsonBytes({ method: req.method, header: headerLists(headers), body: sent, proto, host, url: req.originalUrl });
}

export async function serveWebhook(context: ApiContext, writer: RunWriter, req: Request): Promise<ApiResponse> {
  const [projectId = '', name = '', id = ''] = paramsOf(req);
  // A wrong URL is refused before its body is read and before any lock is taken.
  const [named] = isStorable(projectId + name) ? await readRunsByName(context.store.db, projectId, [name]) : [];
  const isKnown = named?.project_id === projectId && named.data.webhooks?.includes(id);
  if (!isKnown || !(await findProject(context.prisma, projectId))) throw notFound('webhook');

  return context.bodies.withBody(req, projectId, MIB, async (body) => {
    const data = describeCall(req, body);
    await writer.write(projectId, {
      ids: [named.id],
      bytes: data.length,
      async apply(changes) {
        const run = await followResumes(changes, await changes.byId(projectId, named.id));
        return run && takesResults(run)
          ? deliverEvent(changes, run, { id, isWebhook: true }, data)
          : notFound('webhook: its run has ended');
      },
    });
    return respond(200, {});
  });
}
