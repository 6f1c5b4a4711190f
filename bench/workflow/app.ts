// A user's app: workflows that Upstash's SDK serves on loopback.
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '@sendwell/cli/local/free-port';
import { Client as Qstash } from '@upstash/qstash';
import { Client } from '@upstash/workflow';
import { type createWorkflow, serveMany } from '@upstash/workflow/nextjs';

const QUIET = { enableTelemetry: false, devMode: false };

// oxlint-disable-next-line typescript/no-explicit-any -- each workflow has its own payload and result
export type Workflows = Record<string, ReturnType<typeof createWorkflow<any, any>>>;

/** Its requests take turns at the apis through which they submit their steps. Any other path is answered with itself. */
export async function startApp(
  apiUrls: string[],
  token: string,
  define: (url: string) => Workflows,
  onAnswer?: (request: Request, status: number) => void,
) {
  const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 });
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: 4096 }), 'listening');
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const handlers = apiUrls.map((baseUrl) => {
    const qstashClient = new Qstash({ baseUrl, token, ...QUIET });
    return serveMany(define(url), { qstashClient, disableTelemetry: true }).POST;
  });

  let turn = 0;
  async function answer(req: http.IncomingMessage, res: http.ServerResponse): Promise<void> {
    const body = await text(req);
    if (!req.url!.startsWith('/workflows/')) return void res.setHeader('content-type', 'text/plain').end(req.url);
    const request = new Request(url + req.url, {
      method: 'POST',
      headers: req.headers as Record<string, string>,
      body,
    });
    const response = await handlers[turn++ % handlers.length]!(request);
    onAnswer?.(request, response.status);
    res.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  }
  server.on('request', (req, res) => void answer(req, res).catch(() => res.destroy()));

  return {
    urlOf: (workflow: string) => `${url}/workflows/${workflow}`,
    // A repeated trigger would start a second run if the first had already ended.
    clients: apiUrls.map((baseUrl) => new Client({ baseUrl, token, retry: false, ...QUIET })),
    close: () => server.close().closeAllConnections(),
  };
}
