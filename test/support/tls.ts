import { once } from 'node:events';
import https from 'node:https';
import { generate } from 'selfsigned';

/** A loopback server whose certificate nobody has signed. */
export async function startTlsServer() {
  const { private: key, cert } = await generate([{ name: 'commonName', value: '127.0.0.1' }], { keyType: 'ec' });
  let requests = 0;
  const server = https.createServer({ key, cert }, (_req, res) => res.end(String(++requests)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `https://127.0.0.1:${server.address().port}`, requests: () => requests, close: () => server.close() };
}
