import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageRoot } from '@sendwell/runtime/package-root';
import express, { type Response } from 'express';
import { setContentPolicy } from './browser-guards.ts';

/** The pages that `npm run build` wrote. */
export function builtPages(app: 'console' | 'portal') {
  const dir = join(packageRoot(), 'dist', app);
  const read = (name: string) => readFile(join(dir, name), 'utf8');

  return {
    /** Their names hold a hash of their content. */
    assets: express.static(join(dir, 'assets'), {
      redirect: false,
      setHeaders: (res) => res.setHeader('Cache-Control', 'private, max-age=31536000, immutable'),
    }),
    sendIndex: async (res: Response) => void res.send(await read('index.html')),
    /** A page that carries its own script and style, since its reader may not be logged in to fetch them. */
    async sendStandalone(res: Response, status: number, name: 'login' | 'redis-down'): Promise<void> {
      const html = await read(`${name}.html`);
      const allow = (tag: string) =>
        `'sha256-${hash('sha256', new RegExp(`<${tag}>(.*)</${tag}>`, 's').exec(html)?.[1] ?? '', 'base64')}'`;
      setContentPolicy(res, { 'script-src': allow('script'), 'style-src': allow('style') });
      res.status(status).send(html);
    },
  };
}

export type Pages = ReturnType<typeof builtPages>;
