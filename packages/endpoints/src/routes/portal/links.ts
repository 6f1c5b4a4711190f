import { newId } from '@sendwell/core/ids';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import { tenantName } from '@sendwell/core/requests/names';
import { HOUR, iso } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route, type Route } from '@sendwell/http/route';
import { LINK_PREFIX, portalUrl } from '../../rules/portal/link.ts';
import {
  endedLinks,
  portalLinkInput,
  portalLinkObject,
  portalSettingsInput,
  portalSettingsObject,
} from '../../rules/portal/schemas.ts';
import { readFrameOrigins, saveFrameOrigins } from '../../store/endpoints/portal-settings.ts';
import { endLinks } from '../../store/tenants/links.ts';
import { publicUrlOf } from '../public-url.ts';

/** The routes of /v1 with which the operator opens the portal to tenants. */
export const portalLinkRoutes = ({ store, settings, prisma }: ApiContext): Route[] => [
  route({
    method: 'post',
    path: '/tenants/:tenant/portal',
    operationId: 'createPortalLink',
    scope: 'manage',
    summary: 'Make a link to pages where this tenant manages their endpoints and reads their events',
    body: portalLinkInput,
    responses: { 201: portalLinkObject },
    async handle({ project, scopes, actor, params, body, req }) {
      requireMayRedirect(scopes, 'payloads', 'A portal link');
      const tenant = validate(tenantName, params.tenant, 'tenant');
      const now = store.clock.now();
      const link = {
        id: newId(LINK_PREFIX, now),
        expires_at: new Date(now + (body.expires_in ?? HOUR)),
        read_only: body.read_only ?? false,
      };
      const url = portalUrl(store.keyring, publicUrlOf(settings, req), project.id, link.id);
      await prisma.portalLink.createMany({ data: { ...link, project_id: project.id, tenant, api_key_id: actor.id } });
      return respond(201, { ...link, url, expires_at: iso(link.expires_at) });
    },
  }),
  route({
    method: 'delete',
    path: '/tenants/:tenant/portal',
    operationId: 'endPortalLinks',
    scope: 'manage',
    summary: "End all of this tenant's portal links",
    responses: { 200: endedLinks },
    async handle({ project, params }) {
      const tenant = validate(tenantName, params.tenant, 'tenant');
      return respond(200, { count: await endLinks(prisma, project.id, tenant, store.clock.now()) });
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
