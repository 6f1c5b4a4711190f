// Customers of a home-made sender keep their receivers as they are.
import { createHmac } from 'node:crypto';
import { verify as verifyGithub } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { cliFor } from '../support/cli.ts';
import {
  dataOf,
  endpointProject,
  isSignedWith,
  portalOf,
  problemsOf,
  startEndpointSystem,
} from '../support/endpoints.ts';

let system;
beforeAll(async () => (system = await startEndpointSystem()));
afterAll(() => system.close());

const hmac = (key, text, encoding = 'hex') => createHmac('sha256', key).update(text).digest(encoding);

/** What arrives when one event goes to an endpoint with these fields. */
async function arrivalAt(fields, data = { id: 'in_42' }) {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  const endpoint = await project.endpoint({ url: receiver.url, event_types: ['*'], ...fields });
  await project.publish({ type: 'invoice.paid', data });
  const [arrival] = await receiver.received();
  expect(isSignedWith(endpoint.secret, arrival)).toBe(true);
  return arrival;
}

test.concurrent("the makers' own checks pass, beside the Standard Webhooks signature", async () => {
  const secret = `whsec_${btoa('an old secret of any length')}`;
  const [stripe, github, standard] = await Promise.all(
    ['Stripe', 'github', 'standard-webhooks'].map((scheme) =>
      arrivalAt({ signature: { scheme, secret }, body_format: 'data' }),
    ),
  );
  expect(Stripe.webhooks.constructEvent(stripe.body, stripe.headers['stripe-signature'], secret)).toEqual({
    id: 'in_42',
  });
  expect(await verifyGithub(secret, github.text, github.headers['x-hub-signature-256'])).toBe(true);
  expect(github.headers['x-github-event']).toBe('invoice.paid');
  expect(new Webhook(secret).verify(standard.text, standard.headers)).toEqual({ id: 'in_42' });
});

test.concurrent('a described scheme can sign an id and a time that stand in headers of their own', async () => {
  const scheme = {
    header: 'X-Sig',
    value: 'v2={signature}',
    signed: '{id}|{timestamp}|{body}',
    encoding: 'base64',
    secret_encoding: 'hex',
    id_header: 'X-Id',
    timestamp_header: 'X-Time',
  };
  const { headers, text } = await arrivalAt({ signature: { scheme, secret: '00ff' } });
  expect(headers['x-sig']).toBe(
    `v2=${hmac(Buffer.from([0, 255]), `${headers['x-id']}|${headers['x-time']}|${text}`, 'base64')}`,
  );
  expect(JSON.parse(text)).toMatchObject({ type: 'invoice.paid', data: { id: 'in_42' } });
});

test.concurrent.each([
  ['acme', 'signature.scheme', /^Must be one of stripe/],
  [{}, 'signature.scheme.header', /./],
  [{ header: 'Webhook-Id' }, 'signature.scheme.header', /Sendwell sets/],
  [{ header: 'X', value: '{sig}' }, 'signature.scheme.value', /^\{sig\} is not one of/],
  [{ header: 'X', signed: '{timestamp}' }, 'signature.scheme.signed', /Must hold \{body\}/],
  [{ header: 'X', signed: '{timestamp}{body}' }, 'signature.scheme.signed', /cannot know/],
  [{ header: 'X', secret_encoding: 'hex' }, 'signature.secret', /Must be hex/],
])('the scheme %j is refused under %s', async (scheme, field, problem) => {
  const input = { url: 'http://127.0.0.1/', signature: { scheme, secret: 'xyz' } };
  expect((await problemsOf(system.post('/v1/endpoints', input)))[field][0]).toMatch(problem);
});

test.concurrent('credentials in a URL are sealed, never shown, and do not follow it to another origin', async () => {
  const [project, receiver] = [
    await endpointProject(system),
    await system.receiver(({ headers }) => ({ status: 400, body: `${headers.authorization} p@ss:wörd-1` })),
  ];
  const url = receiver.url.replace('//', '//bob:p%40ss:wörd-1@');
  const endpoint = await project.endpoint({
    url,
    tenant: 'acme',
    signature: { scheme: 'github', secret: 'their own' },
  });
  expect(endpoint).toMatchObject({
    url: `${receiver.url}/`,
    auth: { type: 'basic', username: 'bob', password: '[REDACTED]' },
  });
  await project.change(endpoint, { auth: endpoint.auth, signature: endpoint.signature });
  const detail = await project.reaches(await project.send({ endpoint: endpoint.id }), 'failed');
  const expected = Buffer.from('bob:p@ss:wörd-1').toString('base64');
  expect(receiver.arrivals[0].headers.authorization).toBe(`Basic ${expected}`);
  expect(JSON.stringify(detail)).not.toMatch(new RegExp(`wörd|${expected}`));
  expect(await problemsOf(project.patch(`/v1/endpoints/${endpoint.id}`, { url: 'http://127.0.0.2/' }))).toHaveProperty(
    'auth',
  );

  const portal = await portalOf(system, project, 'acme');
  expect(await dataOf(portal.get(`/endpoints/${endpoint.id}/secret`))).toMatchObject({ signature_secret: 'their own' });
});

test.concurrent('one command imports the customers, names a bad line, and can be run again', async () => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: project.token });
  const customer = (n, url = `${receiver.url}/${n}`) => ({
    key: `c${n}`,
    tenant: `c${n}`,
    url,
    event_types: ['*'],
    body_format: 'data',
    signature: { scheme: { header: 'X-Signature', value: 'sha256={signature}' }, secret: `abc${n}` },
  });
  const lines = [customer(0), customer(1, 'nowhere'), customer(2)].map((each) => JSON.stringify(each));
  const path = cli.file('customers.jsonl', `\ufeff${lines.join('\r\n\r\n')}\r\n`);
  const first = await cli.run(['endpoints', 'import', path]);
  expect(first).toMatchObject({ code: 1, stdout: 'Saved 2 endpoints, and refused 1\n' });
  expect(first.stderr).toContain('customers.jsonl:3: url: ');
  cli.file('customers.jsonl', [0, 1, 2].map((n) => JSON.stringify(customer(n))).join('\n'));
  expect(await cli.json(['endpoints', 'import', path]).finally(cli.close)).toEqual({ saved: 3, refused: 0 });
  expect((await project.read('/endpoints')).items).toHaveLength(3);

  await project.publish({ tenant: 'c1', data: [1, { data: 2 }] });
  const [{ text, headers }] = await receiver.received();
  expect([text, headers['x-signature']]).toEqual(['[1,{"data":2}]', `sha256=${hmac('abc1', text)}`]);
});
