import { ApiError } from '@sendwell/core/errors';
import { isId } from '@sendwell/core/ids';
import type { Project } from '@sendwell/core/projects/project';
import { SCOPES } from '@sendwell/core/projects/scopes';
import { bearerToken } from '@sendwell/http/auth/bearer';
import type { Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { mountRoutes } from '@sendwell/http/mount';
import { safeHeaders, setContentPolicy } from '@sendwell/http/pages/browser-guards';
import { builtPages } from '@sendwell/http/pages/built-pages';
import { toProject } from '@sendwell/store/projects/projects';
import { type Express, type Request, Router } from 'express';
import { readPortalToken } from '../../rules/portal/link.ts';
import { readFrameOrigins } from '../../store/endpoints/portal-settings.ts';
import { findLiveLink } from '../../store/tenants/links.ts';
import { hidePlan, portalRoutes } from './routes.ts';

const CALLS_PER_SECOND = 100;
const READING = ['read', 'payloads'] as const;

/** Each tenant has a limit of their own, so that none can use up the calls of the operator's plan. */
function admit({ callLimiter }: ApiContext, project: Project, tenant: string): void {
  try {
    callLimiter.admit({
      ...project,
      id: `${project.id} ${tenant}`,
      plan: { ...project.plan, calls_per_second: CALLS_PER_SECOND },
    });
  } catch (error) {
    hidePlan(error);
  }
}

/** The portal uses no cookie. So it works in a frame of another site, and another site can make no call in its name. */
async function authenticate(context: ApiContext, req: Request): Promise<Caller> {
  const { store, settings } = context;
  const linkId = readPortalToken(store.keyring, bearerToken(req) ?? '');
  const link = linkId && (await findLiveLink(store.db, linkId, store.clock.now()));
  if (!link) throw new ApiError('unauthorized', 'This link has expired, or is not complete');
  const { tenant, read_only } = link;
  const project = toProject(link, settings.retentionDays);
  admit(context, project, tenant);
  return { project, actor: { type: 'tenant', id: tenant, name: tenant }, scopes: read_only ? READING : SCOPES, linkId };
}

/** Everything under /portal. The page and its assets hold no data, so they need no link. */
export function mountPortal(context: ApiContext, app: Express): void {
  const portal = Router({ caseSensitive: true });
  const pages = builtPages('portal');
  app.use('/portal', safeHeaders, portal);
  mountRoutes(context, portal, '/api', portalRoutes(context), (req) => authenticate(context, req));
  portal.use('/assets', pages.assets);
  // Mail programs cut, wrap and escape links. Whatever is left of one gets the page, which mends it or asks for a new one.
  portal.get(/^\/(?!api\/|assets\/)/, async (req, res) => {
    const [projectId = ''] = /^\w*/.exec(req.path.slice(1))!;
    const origins = isId('prj', projectId) ? await readFrameOrigins(context.prisma, projectId) : [];
    if (origins.length > 0) setContentPolicy(res, { 'frame-ancestors': origins.join(' ') });
    await pages.sendIndex(res.set('Cross-Origin-Resource-Policy', 'cross-origin'));
  });
}
