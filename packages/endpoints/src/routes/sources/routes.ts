import { conflict, notFound } from '@sendwell/core/errors';
import { pageOf, toPageById } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { deletedObject } from '@sendwell/core/projects/schemas';
import { viewSecretPair } from '@sendwell/core/signing';
import type { ApiContext } from '@sendwell/http/context';
import { createsOnly, inUse } from '@sendwell/http/create-only';
import { respond } from '@sendwell/http/envelope';
import { type Call, route, type Route } from '@sendwell/http/route';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import { openSource, type Source } from '../../rules/sources/model.ts';
import {
  credentialsFrom,
  sourceFilter,
  sourceInput,
  sourceObject,
  sourcePatch,
  type SourcePatch,
  sourceSecrets,
  viewSource,
} from '../../rules/sources/schemas.ts';
import { findSource } from '../../store/sources/find.ts';
import { saveSources } from '../../store/sources/save.ts';
import { Endpoints } from '../endpoints/service.ts';
import { publicUrlOf } from '../public-url.ts';
import type { SourceLookup } from './lookup.ts';

type AnyCall = Call<Project, unknown, unknown>;

export function sourceRoutes(context: ApiContext, lookup: SourceLookup): Route[] {
  const { prisma, store, settings } = context;

  /** With the scheme `none` the URL is the credential, so only those see it who may read secrets. */
  function view({ scopes, req }: AnyCall, source: Source) {
    const baseUrl = scopes.includes('manage') ? publicUrlOf(settings, req) : undefined;
    return viewSource(source, openSource(store.keyring, source), baseUrl);
  }

  async function find({ project, params }: AnyCall, tx: OrmTransaction = prisma): Promise<Source> {
    const source = await findSource(tx, project.id, params.id);
    if (!source) throw notFound('source');
    return source;
  }

  async function save(tx: OrmTransaction, project_id: string, patch: SourcePatch, before: Source | null) {
    const credentials = credentialsFrom(
      patch,
      before ? openSource(store.keyring, before) : undefined,
      store.clock.now(),
    );
    const { key = before!.key, name = before?.name ?? null } = patch;
    if (before && key !== before.key && (await findSource(tx, project_id, key)))
      throw conflict('Another source has this key');
    await saveSources(tx, store, project_id, [{ id: before?.id, key, name, credentials }]);
    return (await findSource(tx, project_id, key))!;
  }

  /** Sources change under the same lock as endpoints, so no endpoint is added to one that is being paused or deleted. */
  async function change(call: AnyCall, work: (tx: OrmTransaction, endpoints: Endpoints) => Promise<Source>) {
    const source = await new Endpoints(context, call).changeTogether(work);
    lookup.forget(openSource(store.keyring, source).token);
    return source;
  }

  const pauseRoute = (action: 'pause' | 'resume', summary: string) =>
    route({
      method: 'post',
      path: `/sources/:id/${action}`,
      operationId: `${action}Source`,
      scope: 'manage',
      summary,
      responses: { 200: sourceObject },
      async handle(call) {
        const paused = action === 'pause';
        const source = await change(call, async (tx, endpoints) => {
          const { id } = await find(call, tx);
          await endpoints.followSource(tx, id, action);
          return tx.source.update({ where: { id }, data: { paused, updated_at: new Date(store.clock.now()) } });
        });
        return respond(200, view(call, source));
      },
    });

  return [
    route({
      method: 'post',
      path: '/sources',
      operationId: 'createSource',
      scope: 'manage',
      summary: 'Create a URL at which a provider can call, or update the source that has this key',
      body: sourceInput,
      upserts: true,
      responses: { 201: sourceObject, 200: sourceObject.describe('The key matched a source, which kept its URL') },
      async handle(call) {
        let status = 201;
        const source = await change(call, async (tx) => {
          const existing = await findSource(tx, call.project.id, call.body.key);
          if (existing && createsOnly(call.req)) throw inUse('key', 'Another source has it');
          if (existing) status = 200;
          return save(tx, call.project.id, call.body, existing);
        });
        return respond(status, view(call, source));
      },
    }),
    route({
      method: 'get',
      path: '/sources',
      operationId: 'listSources',
      scope: 'read',
      summary: 'List sources, newest first',
      query: sourceFilter,
      responses: { 200: pageOf(sourceObject) },
      async handle(call) {
        const { cursor, limit } = call.query;
        const where = { project_id: call.project.id, id: { lt: cursor } };
        const rows = await prisma.source.findMany({ where, orderBy: { id: 'desc' }, take: limit + 1 });
        return respond(
          200,
          toPageById(rows, limit, (row) => view(call, row)),
        );
      },
    }),
    route({
      method: 'get',
      path: '/sources/:id',
      operationId: 'getSource',
      scope: 'read',
      summary: 'Show a source with what it has refused. Its key works in place of its id',
      responses: { 200: sourceObject },
      handle: async (call) => respond(200, view(call, await find(call))),
    }),
    route({
      method: 'patch',
      path: '/sources/:id',
      operationId: 'updateSource',
      scope: 'manage',
      summary: 'Change a source. What is omitted is kept, and so is its URL',
      body: sourcePatch,
      responses: { 200: sourceObject },
      handle: async (call) =>
        respond(
          200,
          view(call, await change(call, async (tx) => save(tx, call.project.id, call.body, await find(call, tx)))),
        ),
    }),
    route({
      method: 'delete',
      path: '/sources/:id',
      operationId: 'deleteSource',
      scope: 'manage',
      summary: 'Delete a source and its endpoints, and cancel their waiting work. Its events stay',
      responses: { 200: deletedObject },
      async handle(call) {
        const { id } = await change(call, async (tx, endpoints) => {
          const source = await find(call, tx);
          await endpoints.followSource(tx, source.id, 'delete');
          return tx.source.delete({ where: { id: source.id } });
        });
        return respond(200, { id, deleted: true });
      },
    }),
    pauseRoute('pause', "Pause a source's endpoints. Calls are still accepted and stored"),
    pauseRoute('resume', 'Resume the endpoints that were paused with their source'),
    route({
      method: 'get',
      path: '/sources/:id/secret',
      operationId: 'getSourceSecret',
      scope: 'manage',
      summary: 'Show the secrets that a source accepts',
      responses: { 200: sourceSecrets },
      async handle(call) {
        const source = await find(call);
        const { secret, verify_token } = openSource(store.keyring, source);
        const { current, previous } = viewSecretPair(secret, store.clock.now());
        return respond(200, { id: source.id, current: current || null, previous, verify_token });
      },
    }),
  ];
}
