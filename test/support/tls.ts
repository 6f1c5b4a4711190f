import { once } from 'node:events';
import https from 'node:https';
import { generate } from 'selfsigned';

/** A self-signed certificate for 127.0.0.1 and localhost. */
export async function makeCertificate() {
  const altNames = [
    { type: 7, ip: '127.0.0.1' },
    { type: 2, value: 'localhost' },
  ];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions: [{ name: 'subjectAltName', altNames }] };
  const { private: key, cert } = await generate([{ name: 'commonName', value: '127.0.0.1' }], options);
  return { key, cert };
}

/** A loopback server whose certificate nobody has signed. */
export async function startTlsServer() {
  const { key, cert } = await makeCertificate();
  let requests = 0;
  const server = https.createServer({ key, cert }, (_req, res) => res.end(String(++requests)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `https://127.0.0.1:${server.address().port}`, requests: () => requests, close: () => server.close() };
}

/** A certificate for 127.0.0.1, or for an authority. Without an issuer it signs itself. */
export async function issueCertificate(name, issuer?, { isAuthority = false, ...dates } = {}) {
  const extensions = [
    { name: 'basicConstraints', cA: isAuthority },
    { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] },
  ];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions, ca: issuer, ...dates };
  const { private: key, cert } = await generate([{ name: 'commonName', value: name }], options);
  return { key: `${key.trim()}\n`, cert: `${cert.trim()}\n` };
}
