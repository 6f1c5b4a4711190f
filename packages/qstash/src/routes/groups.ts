import { KB } from '@sendwell/core/bytes';
import { notFound } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import { validate } from '@sendwell/core/validate';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { readReserved } from '@sendwell/http/reserve';
import { resourceName } from '../protocol/flow.ts';
import {
  defaultHeaders,
  endpointsToAdd,
  endpointsToRemove,
  withEndpoints,
  withoutEndpoints,
} from '../protocol/groups.ts';
import { OptionHeaders } from '../protocol/option-headers.ts';
import { readOptions } from '../protocol/options.ts';
import { changeGroup, findGroup, type Group, groupsAfter } from '../store/groups.ts';
import { reusing, sizeOfJson } from './reserving.ts';
import type { Call, Route } from './route.ts';

const viewGroup = ({ name, endpoints, created_at, updated_at }: Group) => ({
  name,
  endpoints,
  createdAt: created_at.getTime(),
  updatedAt: updated_at.getTime(),
});

export function groupRoutes(context: ApiContext): Route[] {
  const {
    store: { db, keyring },
    settings,
    prisma,
  } = context;
  async function* list({ project, reserve }: Call) {
    const reservePage = reusing(reserve);
    for (let after: string | undefined = ''; after !== undefined;) {
      const groups: Group[] = await readReserved(reservePage, () => groupsAfter(db, project.id, after!), sizeOfJson);
      yield* groups.map(viewGroup);
      after = groups.at(-1)?.name;
    }
  }

  return [
    {
      method: 'GET',
      path: 'topics',
      scope: 'read',
      handle: async (call) => list(call),
    },
    {
      method: 'GET',
      path: 'topics/:name',
      scope: 'read',
      async handle({ project, param: name }) {
        const group = await findGroup(db, project.id, name);
        if (!group) throw notFound('URL group');
        return respond(200, viewGroup(group));
      },
    },
    {
      method: 'PATCH',
      path: 'topics/:name',
      scope: 'manage',
      maxBytes: () => 8 * KB,
      async handle({ project, scopes, param: name, bytes }) {
        // A default callback is told every payload.
        requireMayRedirect(scopes, 'payloads', "Setting a group's default headers");
        const { headers } = validate(defaultHeaders, readJson(bytes));
        readOptions(new OptionHeaders(headers), specContext(context));
        const sealed = Object.keys(headers).length > 0 ? keyring.sealText(JSON.stringify(headers), project.id) : null;
        const data = { headers: sealed, updated_at: new Date(context.store.clock.now()) };
        const { count } = await prisma.qstashGroup.updateMany({ where: { project_id: project.id, name }, data });
        if (count === 0) throw notFound('URL group');
        return respond(200, {});
      },
    },
    {
      method: 'DELETE',
      path: 'topics/:name',
      scope: 'manage',
      async handle({ project, param: name }) {
        await changeGroup(db, project.id, name, () => []);
        return respond(200, {});
      },
    },
    {
      method: 'POST',
      path: 'topics/:name/endpoints',
      scope: 'manage',
      async handle({ project, scopes, param, bytes }) {
        requireMayRedirect(scopes, 'payloads', 'Adding a URL to a group');
        const name = validate(resourceName, param, 'name');
        const { endpoints } = validate(endpointsToAdd, readJson(bytes));
        endpoints.forEach(({ url }, index) => guardedUrl(settings.guard, url, `endpoints.${index}.url`));
        await changeGroup(db, project.id, name, (stored) => withEndpoints(stored, endpoints));
        return respond(200, {});
      },
    },
    {
      method: 'DELETE',
      path: 'topics/:name/endpoints',
      scope: 'manage',
      async handle({ project, param: name, bytes }) {
        const { endpoints } = validate(endpointsToRemove, readJson(bytes));
        const existed = await changeGroup(db, project.id, name, (stored) => withoutEndpoints(stored, endpoints));
        if (!existed) throw notFound('URL group');
        return respond(200, {});
      },
    },
  ];
}
