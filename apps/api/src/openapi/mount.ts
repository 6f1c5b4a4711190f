import type { Express } from 'express';
import type { RouteTable } from '../routes.ts';
import { type OpenApiDocument, openApiDocument } from './document.ts';
import { referencePage } from './reference.ts';

/** The document is built at its first use, to keep it out of the start. */
export function mountOpenApi(app: Express, routes: RouteTable): void {
  let built: OpenApiDocument | undefined;
  const document = () => (built ??= openApiDocument(routes));
  app.get('/openapi.json', (_req, res) => res.json(document()));
  app.get('/docs', (_req, res) => {
    res.set('Content-Security-Policy', "default-src 'none'; style-src 'unsafe-inline'").send(referencePage(document()));
  });
}
