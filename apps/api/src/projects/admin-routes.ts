import { invalid, notFound } from '@sendwell/core/errors';
import { pageOf, paging, toPageById } from '@sendwell/core/paging';
import { newApiKey } from '@sendwell/core/projects/project';
import * as schemas from '@sendwell/core/projects/schemas';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce, type Done } from '@sendwell/http/idempotency';
import { type AdminRoute, adminRoute } from '@sendwell/http/route';
import { insertApiKey, listApiKeys, revokeApiKey, type ApiKeyRow } from '@sendwell/store/projects/api-keys';
import * as projects from '@sendwell/store/projects/projects';
import { z } from 'zod';

const NO_PLAN = {
  monthly_requests: null,
  max_schedules: null,
  max_unfinished: null,
  calls_per_second: null,
  history_retention_days: null,
};

const viewKey = ({ id, name, last_four, scopes, created_at, expires_at, last_used_at, revoked_at }: ApiKeyRow) => ({
  id,
  name,
  last_four,
  scopes,
  created_at,
  expires_at,
  last_used_at,
  revoked_at,
});

const shownOnce = (created: object, api_key: string): Done => ({
  response: respond(201, { ...created, api_key }),
  repeat: respond(201, { ...created, api_key: null }),
});

export function projectAdminRoutes(context: ApiContext): AdminRoute[] {
  const { store, prisma, settings, projectKeys } = context;

  function view(row: projects.ProjectRow | null | undefined) {
    if (!row) throw notFound('project');
    return projects.toProject(row, settings.retentionDays);
  }

  const existing = async (id: string) => view(await projects.findProject(prisma, id));

  function checkPlan(plan: schemas.PlanInput | null | undefined): void {
    if ((plan?.history_retention_days ?? 0) <= settings.retentionDays) return;
    throw invalid({
      'plan.history_retention_days': [`At most SENDWELL_RETENTION_DAYS, which is ${settings.retentionDays}`],
    });
  }

  return [
    adminRoute({
      method: 'post',
      path: '/admin/projects',
      operationId: 'createProject',
      summary: 'Create a project with its first API key',
      body: schemas.projectInput,
      idempotent: true,
      responses: { 201: schemas.createdProject },
      handle({ body, idempotency }) {
        checkPlan(body.plan);
        return commitOnce(context, idempotency, async (sql) => {
          const [project, key] = [await projects.insertProject(sql, store, body), newApiKey()];
          await insertApiKey(sql, project.id, key, store.clock.now());
          return shownOnce(view(project), key);
        });
      },
    }),
    adminRoute({
      method: 'get',
      path: '/admin/projects',
      operationId: 'listProjects',
      summary: 'List projects',
      query: z.strictObject(paging('prj')),
      responses: { 200: pageOf(schemas.projectObject) },
      async handle({ query: { cursor, limit } }) {
        return respond(200, toPageById(await projects.listProjects(prisma, cursor, limit + 1), limit, view));
      },
    }),
    adminRoute({
      method: 'get',
      path: '/admin/projects/:id',
      operationId: 'getProject',
      summary: 'Show a project',
      responses: { 200: schemas.projectObject },
      handle: async ({ params }) => respond(200, await existing(params.id)),
    }),
    adminRoute({
      method: 'patch',
      path: '/admin/projects/:id',
      operationId: 'updateProject',
      summary: "Change a project's name or plan",
      body: schemas.projectPatch,
      responses: { 200: schemas.projectObject },
      async handle({ params, body: { name, plan } }) {
        checkPlan(plan);
        const updated = await projects.updateProject(prisma, params.id, {
          name: name ?? undefined,
          ...(plan === null ? NO_PLAN : plan),
        });
        projectKeys.forget();
        return respond(200, view(updated));
      },
    }),
    adminRoute({
      method: 'delete',
      path: '/admin/projects/:id',
      operationId: 'deleteProject',
      summary: 'Delete a project with its keys, its waiting work and its history',
      responses: { 200: schemas.deletedObject },
      async handle({ params }) {
        if (!(await projects.markProjectDeleted(prisma, params.id, store.clock.now()))) throw notFound('project');
        projectKeys.forget();
        return respond(200, { id: params.id, deleted: true });
      },
    }),
    adminRoute({
      method: 'post',
      path: '/admin/projects/:id/keys',
      operationId: 'createApiKey',
      summary: 'Create another API key',
      body: schemas.apiKeyInput,
      idempotent: true,
      responses: { 201: schemas.createdApiKey },
      async handle({ params, body, idempotency }) {
        const [project, key] = [await existing(params.id), newApiKey()];
        if (body.expires_at && body.expires_at.at <= store.clock.now())
          throw invalid({ expires_at: ['Must be in the future'] });
        return commitOnce(context, idempotency, async (sql) =>
          shownOnce(viewKey(await insertApiKey(sql, project.id, key, store.clock.now(), body)), key),
        );
      },
    }),
    adminRoute({
      method: 'get',
      path: '/admin/projects/:id/keys',
      operationId: 'listApiKeys',
      summary: "List a project's API keys",
      query: z.strictObject(paging('key')),
      responses: { 200: pageOf(schemas.apiKeyObject) },
      async handle({ params, query: { cursor, limit } }) {
        const keys = await listApiKeys(prisma, (await existing(params.id)).id, cursor, limit + 1);
        return respond(200, toPageById(keys, limit, viewKey));
      },
    }),
    adminRoute({
      method: 'delete',
      path: '/admin/projects/:id/keys/:key_id',
      operationId: 'revokeApiKey',
      summary: 'Revoke an API key',
      responses: { 200: schemas.apiKeyObject },
      async handle({ params }) {
        const key = await revokeApiKey(prisma, (await existing(params.id)).id, params.key_id!, store.clock.now());
        if (!key) throw notFound('API key');
        projectKeys.forget();
        return respond(200, viewKey(key));
      },
    }),
  ];
}
