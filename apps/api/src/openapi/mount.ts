import { join } from 'node:path';
import { setContentPolicy } from '@sendwell/http/pages/browser-guards';
import { packageRoot } from '@sendwell/runtime/package-root';
import express, { type Express } from 'express';
import type { RouteTable } from '../routes.ts';
import { openApiDocument } from './document.ts';
import { withNamedModels } from './models.ts';
import { readable } from './readable.ts';

/** The document is built at its first use, to keep it out of the start. `npm run build` writes the page that shows it. */
export function mountOpenApi(app: Express, routes: RouteTable): void {
  const root = join(packageRoot(), 'dist/reference');
  let built: object | undefined;
  app.get('/openapi.json', (_req, res) => res.json((built ??= withNamedModels(readable(openApiDocument(routes))))));
  app.get('/docs', (_req, res) => {
    // Redoc writes its styles into the page, and searches in a worker that it makes from its own text.
    setContentPolicy(res, { 'style-src': "'unsafe-inline'", 'worker-src': 'blob:' });
    res.sendFile('index.html', { root });
  });
  app.use('/docs/assets', express.static(join(root, 'assets'), { redirect: false }));
}
