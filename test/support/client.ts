import supertest from 'supertest';
import { until } from './until.ts';

/** `get(path)`, `post(path, body)` and so on give supertest requests that carry the token. */
export function clientFor(url, token) {
  const call = (method) => (path, body) =>
    supertest(url)[method](path).set('Authorization', `Bearer ${token}`).send(body);
  const client = {
    token,
    ...Object.fromEntries(['get', 'post', 'put', 'patch', 'delete'].map((method) => [method, call(method)])),
    /** Creates a request and gives its id. */
    send: async (request) => (await client.post('/v1/requests', request).expect(201)).body.data.id,
    detail: async (id) => (await client.get(`/v1/requests/${id}`).expect(200)).body.data,
    /** Waits until the request has the status, and gives its detail. */
    reaches: (id, status, options) =>
      until(async () => {
        const detail = await client.detail(id);
        if (detail.status !== status) throw new Error(`Not ${status}: ${JSON.stringify(detail)}`);
        return detail;
      }, options),
  };
  return client;
}
