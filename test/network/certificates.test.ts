import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { readEndpoint } from '@sendwell/cli/client/endpoint-options';
import { Profiles } from '@sendwell/endpoints/sending/profiles';
import { cliFor } from '../support/cli.ts';
import { endpointProject, problemsOf, startEndpointSystem } from '../support/endpoints.ts';
import { useSender } from '../support/sender.ts';
import { issueCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

const root = await issueCertificate('Root', undefined, { isAuthority: true });
const issuer = await issueCertificate('Issuer', root, { isAuthority: true });
const stranger = await issueCertificate('Stranger');
const [host, client] = [await issueCertificate('Host', issuer), await issueCertificate('Client', issuer)];
const during = (from, to) => ({ notBeforeDate: new Date(from), notAfterDate: new Date(to) });
const expired = await issueCertificate('Old', root, during('2020-01-01', '2021-02-03'));
const early = await issueCertificate('New', root, during('2045-06-07', '2046-01-01'));
const chained = { key: client.key, cert: client.cert + issuer.cert };

const send = useSender();
const cli = cliFor({});
const servers = [];
let system, project;
beforeAll(async () => {
  system = await startEndpointSystem();
  project = await endpointProject(system);
});
afterAll(async () => {
  for (const server of servers) server.close();
  await Promise.all([system.close(), cli.close()]);
});

async function listen(server) {
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `https://127.0.0.1:${server.address().port}`;
}

/** It wants a client certificate from the root. Like any Node server, it hangs up on a bad one without an alert. */
async function startPartner(options = {}, respond = (req, res) => req.resume().on('end', () => res.end())) {
  const identity = { key: host.key, cert: host.cert + issuer.cert };
  const server = https.createServer({ ...identity, ca: root.cert, requestCert: true, ...options }, respond);
  return { url: await listen(server) };
}

const profileOf = (tls) => new Profiles().forEndpoint({ credentials: { tls, fromPortal: {} } });
const sendWith = (url, tls, fields = {}) => send(url, { profile: profileOf({ ca: root.cert, ...tls }), ...fields });
const unreachable = (pattern) => ({ failure: { type: 'unreachable', message: expect.stringMatching(pattern) } });

describe.each(['TLSv1.2', 'TLSv1.3'])('under %s', (maxVersion) => {
  test.each([
    ['an unknown certificate', stranger, /may not accept the client certificate/],
    ['an expired certificate', expired, /The client certificate expired on 2021-02-03/],
    ['a certificate that is not valid yet', early, /The client certificate is not valid until 2045-06-07/],
    ['no certificate', {}, /a client certificate, and none is set/],
  ])('%s is a failure to connect, in plain words', async (_name, tls, reason) => {
    const { url } = await startPartner({ maxVersion });
    // A server that stalls before it hangs up cannot be told from one that has accepted the certificate.
    await until(async () => {
      const exchange = await sendWith(url, tls, { method: 'POST', body: Buffer.alloc(1 << 20) });
      expect(exchange).toEqual(unreachable(reason));
      expect(exchange.failure.message).not.toMatch(/SSL routines/);
      return true;
    });
  });

  test('a server that hangs up on the request itself may have acted on it', async () => {
    const { url } = await startPartner({ maxVersion }, (req) => req.socket.destroy());
    expect(await sendWith(url, chained)).toMatchObject({ failure: { type: 'broken' } });
  });

  test('a backlog is held while its certificate is refused, and goes out with a good one', async () => {
    let arrivals = 0;
    const { url } = await startPartner({ maxVersion }, (_req, res) => res.end(String(++arrivals)));
    const endpoint = await project.endpoint({ url, tls: { ...expired, ca: root.cert } });
    const requests = Array.from({ length: 40 }, () => ({ endpoint: endpoint.id, max_attempts: 3 }));
    await project.post('/v1/requests/batch', { requests }).expect(201);
    await until(async () => {
      const { health, last_error } = await project.read(`/endpoints/${endpoint.id}`);
      return health === 'held' && /certificate expired on 2021-02-03/.test(last_error);
    });
    await project.change(endpoint, { tls: { ...chained, ca: root.cert } });
    await project.listed(`endpoint_id=${endpoint.id}&status=failed`, 0);
    await until(() => arrivals > 0);
  });
});

test.each([
  [42, /refused the client certificate/],
  [44, /client certificate has been revoked/],
  [48, /does not trust the issuer of the client certificate/],
  [70, /^Could not connect: tlsv1 alert protocol version \(/],
])('TLS alert %i is explained', async (alert, reason) => {
  const record = Buffer.from([21, 3, 3, 0, 2, 2, alert]);
  const url = await listen(net.createServer((socket) => socket.once('data', () => socket.end(record))));
  expect(await sendWith(url, chained)).toEqual(unreachable(reason));
});

test('a refusal that comes after the request has left is a failure to connect too', async () => {
  const { port } = new URL((await startPartner()).url);
  const slow = net.createServer((near) => {
    const far = net.connect(Number(port), '127.0.0.1').on('error', () => {});
    far.pipe(near.on('error', () => {}));
    // The end of the handshake is kept back until the request, the only large thing, follows it.
    near.once('data', (hello) => {
      far.write(hello);
      const kept = [];
      near.on('data', (chunk) => kept.push(chunk) && chunk.length > 2000 && far.write(Buffer.concat(kept)));
    });
  });
  const exchange = await sendWith(await listen(slow), {}, { headers: { Padding: 'x'.repeat(2000) } });
  expect(exchange).toEqual(unreachable(/requires a client certificate/));
});

describe('authorities', () => {
  test('the issuing one is enough, and another is not', async () => {
    const { url } = await startPartner({ requestCert: false });
    expect(await sendWith(url, { ca: issuer.cert })).toMatchObject({ response: { status: 200 } });
    expect(await sendWith(url, { ca: stranger.cert })).toEqual(unreachable(/issuer/));
  });

  test('those that were stored without a line break between them all count', async () => {
    const { url } = await startPartner({ requestCert: false });
    expect(await sendWith(url, { ca: stranger.cert.trim() + root.cert })).toMatchObject({ response: { status: 200 } });
  });

  test('a token URL elsewhere is trusted through NODE_EXTRA_CA_CERTS, beside tls.ca', async () => {
    const provider = await startPartner({ requestCert: false }, (_req, res) => res.end('{"access_token":"t"}'));
    const partner = await startPartner({ requestCert: false, ...stranger });
    const own = await startEndpointSystem({ deliverers: 0 });
    const settings = cliFor({ ...own.env, NODE_EXTRA_CA_CERTS: cli.file('extra.pem', root.cert) });
    settings.start(['deliverer']);
    try {
      const auth = { type: 'oauth2', token_url: provider.url, client_id: 'id', client_secret: 'secret' };
      const { body } = await own.post('/v1/endpoints', { url: partner.url, auth, tls: { ca: stranger.cert } });
      await own.reaches(await own.send({ endpoint: body.data.id }), 'succeeded');
    } finally {
      await settings.close();
      await own.close();
    }
  });
});

describe('PEM', () => {
  const bag = (pem) => `Bag Attributes\n    friendlyName: M\xfcller ENCRYPTED\nsubject=CN = M\\C3\\BCller\n${pem}`;
  const whole = client.cert + issuer.cert + root.cert;
  const each = (change) => ({ cert: change(whole), key: change(client.key), ca: change(stranger.cert + root.cert) });
  const exported = [root.cert, client.cert, issuer.cert, client.key].map(bag).join('');

  test.each([
    ['joined with no line break', each((pem) => pem.replaceAll('-\n-', '--'))],
    ['with CR line ends', each((pem) => pem.replaceAll('\n', '\r'))],
    ['on one line', each((pem) => pem.replaceAll('\n', ' '))],
    ['with the root first', { ...each(String), cert: root.cert + issuer.cert + client.cert }],
    ['as openssl pkcs12 writes it', { cert: exported, key: exported, ca: exported }],
  ])('is read %s', async (_name, tls) => {
    const endpoint = await project.endpoint({ url: (await startPartner()).url, tls });
    const { body } = await project.post('/v1/requests', { endpoint: endpoint.id, max_attempts: 1 });
    await project.reaches(body.data.id, 'succeeded');
  });

  test.each([
    ['tls.ca', /cut short/, { ca: root.cert + issuer.cert.slice(0, 200) }],
    ['tls.key', /Does not belong/, { cert: whole, key: stranger.key }],
    ['tls.cert', /certificates in PEM/, { cert: client.key, key: client.key }],
    ['tls.key', /private key in PEM/, { cert: client.cert, key: client.cert }],
  ])('a fault in %s is named: %s', async (field, problem, tls) => {
    const problems = await problemsOf(project.post('/v1/endpoints', { url: 'https://127.0.0.1:1', tls }));
    expect(problems).toEqual({ [field]: [expect.stringMatching(problem)] });
  });

  test.each([
    ['Latin-1', Buffer.from(bag(client.cert), 'latin1')],
    ['UTF-16', Buffer.from(`\ufeff${client.cert}`, 'utf16le')],
  ])('the CLI reads a file in %s', async (name, bytes) => {
    expect((await readEndpoint({ cert: cli.file(name, bytes) })).tls.cert).toContain(client.cert);
  });

  const der = (pem) => Buffer.from(pem.replace(/-----.*/g, ''), 'base64');

  test.each([
    ['cert', Buffer.from('308209a00201033082', 'hex'), /openssl pkcs12 -in \S+ -nodes/],
    ['ca', Buffer.from('308203a006092a864886f70d010702', 'hex'), /openssl pkcs7 -inform der -in \S+ -print_certs/],
    ['ca', der(root.cert), /openssl x509 -inform der -in /],
    ['certKey', der(client.key), /openssl pkey -inform der -in /],
  ])('for a binary %s the CLI gives the command that converts it', async (flag, bytes, command) => {
    await expect(readEndpoint({ [flag]: cli.file('binary', bytes) })).rejects.toThrow(command);
  });
});
