import type { IncomingMessage } from 'node:http';
import { invalid } from '@sendwell/core/errors';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import { tenantName } from '@sendwell/core/requests/names';
import { iso } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { PORTAL_LINK_MS, portalUrl } from '../../rules/portal/link.ts';
import { portalLinkObject, portalSettingsInput, portalSettingsObject } from '../../rules/portal/schemas.ts';
import { readFrameOrigins, saveFrameOrigins } from '../../store/endpoints/portal-settings.ts';

/** The address at which the caller reached us. Only that caller is told the link, so the headers need no trust. */
function calledOrigin({ headers }: IncomingMessage): string {
  const first = (name: string) =>
    String(headers[name] ?? '')
      .split(',')[0]!
      .trim();
  const scheme = first('x-forwarded-proto').toLowerCase() === 'https' ? 'https' : 'http';
  const origin = URL.parse(`${scheme}://${first('x-forwarded-host') || first('host')}`)?.origin;
  if (!origin) throw invalid({ host: ['Send a valid Host header, or set SENDWELL_PUBLIC_URL'] });
  return origin;
}

/** The routes of /v1 with which the operator opens the portal to tenants. */
export const portalLinkRoutes = ({ store, settings, prisma }: ApiContext): Route[] => [
  route({
    method: 'post',
    path: '/tenants/:tenant/portal',
    operationId: 'createPortalLink',
    scope: 'manage',
    summary: 'Make a link, good for an hour, to pages where this tenant manages their endpoints and reads their events',
    responses: { 201: portalLinkObject },
    async handle({ project, scopes, params, req }) {
      requireMayRedirect(scopes, 'payloads', 'A portal link');
      const tenant = validate(tenantName, params.tenant, 'tenant');
      const grant = { project_id: project.id, tenant, expires_at: store.clock.now() + PORTAL_LINK_MS };
      const url = portalUrl(store.keyring, settings.publicUrl ?? calledOrigin(req), grant);
      return respond(201, { url, expires_at: iso(grant.expires_at) });
    },
  }),
  route({
    method: 'get',
    path: '/portal',
    operationId: 'getPortalSettings',
    scope: 'read',
    summary: 'Show the origins that may show the portal in a frame',
    responses: { 200: portalSettingsObject },
    handle: async ({ project }) => respond(200, { frame_origins: await readFrameOrigins(prisma, project.id) }),
  }),
  route({
    method: 'put',
    path: '/portal',
    operationId: 'putPortalSettings',
    scope: 'manage',
    summary: 'Replace the origins that may show the portal in a frame',
    body: portalSettingsInput,
    responses: { 200: portalSettingsObject },
    async handle({ project, body }) {
      await saveFrameOrigins(prisma, project.id, body.frame_origins);
      return respond(200, body);
    },
  }),
];
