import { sign } from '@octokit/webhooks-methods';
import Stripe from 'stripe';
import { dataOf } from './endpoints.ts';

export const SECRET = `whsec_${Buffer.alloc(24, 'provider').toString('base64')}`;

/** Makes a source, with an endpoint if there is a receiver. Its `call` is a provider's, with no API key. */
export async function addSource(project, scheme, receiver?, more = {}) {
  const input = { key: 'provider', scheme, secret: scheme === 'none' ? undefined : SECRET, ...more };
  const source = await dataOf(project.post('/v1/sources', input));
  const endpoint = receiver && (await project.endpoint({ source: source.key, url: `${receiver.url}/hook` }));
  const call = ({ body, headers, query = '', method = 'POST' }) =>
    fetch(source.url + query, { method, body, headers: { 'content-type': 'application/json', ...headers } });
  return { ...source, endpoint, call };
}

export function fromStripe(event, { secret = SECRET, timestamp = undefined } = {}) {
  const body = JSON.stringify({ object: 'event', type: 'invoice.paid', ...event }, null, 2);
  const header = Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp });
  return { body, headers: { 'stripe-signature': header } };
}

export const stripeEventOf = ({ body, headers }, secret = SECRET) =>
  Stripe.webhooks.constructEvent(body, headers['stripe-signature'], secret);

export async function fromGitHub(id, body = '{"action": "opened"}') {
  const headers = { 'x-github-delivery': id, 'x-github-event': 'pull_request' };
  return { body, headers: { ...headers, 'x-hub-signature-256': await sign(SECRET, body) } };
}
