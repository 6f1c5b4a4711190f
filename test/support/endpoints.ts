import { Webhook } from 'standardwebhooks';
import { clientFor } from './client.ts';
import { startSystem } from './system.ts';
import { until } from './until.ts';

/** Prisma's first query blocks the process for a while, which would time out the connections of concurrent tests. */
export async function startEndpointSystem(options?) {
  const system = await startSystem(options);
  await system.get('/v1/events').expect(200);
  return system;
}

/** The data of a call that must succeed. */
export async function dataOf(pending) {
  const { status, body } = await pending;
  if (status >= 300) throw new Error(`HTTP ${status}: ${JSON.stringify(body.error)}`);
  return body.data;
}

/** A client of a new project, with short ways to make endpoints and events. */
export async function endpointProject(system, plan?) {
  const project = await system.project(plan);
  const read = (path) => dataOf(project.get(`/v1${path}`));
  return {
    ...project,
    read,
    endpoint: (input) => dataOf(project.post('/v1/endpoints', input)),
    change: ({ id }, patch) => dataOf(project.patch(`/v1/endpoints/${id}`, patch)),
    act: ({ id }, action, body?) => dataOf(project.post(`/v1/endpoints/${id}/${action}`, body)),
    publish: (event) => dataOf(project.post('/v1/events', { type: 'thing.done', data: {}, ...event })),
    /** Waits until the endpoint passes the check. */
    shows: ({ id }, check) => until(async () => check(await read(`/endpoints/${id}`))),
    /** Waits until exactly this many requests match the query, and gives them. */
    listed: (query, count) =>
      until(async () => {
        const { items } = await read(`/requests?limit=200&${query}`);
        if (items.length !== count) throw new Error(`${items.length} requests match ${query}`);
        return items;
      }),
  };
}

/** Whether the standardwebhooks package accepts an arrival under this secret. */
export function isSignedWith(secret, { text, headers }) {
  try {
    new Webhook(secret).verify(text, headers);
    return true;
  } catch {
    return false;
  }
}

export const problemsOf = async (pending) => (await pending.expect(422)).body.error.details;

/** A client of the tenant's portal. */
export async function portalOf(system, project, tenant) {
  const { url } = await dataOf(project.post(`/v1/tenants/${tenant}/portal`));
  return clientFor(`${system.url}/portal/api`, url.split('#token=')[1]);
}
