import { copyFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const REDOC = createRequire(import.meta.url).resolve('redoc/bundles/redoc.standalone.js');

/** The one thing that Redoc would load from another host. */
const REMOTE_LOGO = 'https://cdn.redoc.ly/redoc/logo-mini.svg';

/** Writes the API reference to `reference/` in `distDir`: a page on which Redoc draws /openapi.json. */
export default async function buildReference(
  distDir: string,
  page: (title: string, head: string, body: string) => string,
) {
  const dir = join(distDir, 'reference');
  await mkdir(join(dir, 'assets'), { recursive: true });
  const redoc = await readFile(REDOC, 'utf8');
  await writeFile(join(dir, 'assets/redoc.js'), redoc.replaceAll(REMOTE_LOGO, 'data:,'));
  await copyFile(`${REDOC}.LICENSE.txt`, join(dir, 'assets/redoc.standalone.js.LICENSE.txt'));
  await copyFile(join(REDOC, '../../LICENSE'), join(dir, 'assets/LICENSE.txt'));
  const head = '<style>:root { color-scheme: light; background: #fff } body { margin: 0 }</style>';
  const body = `<redoc spec-url="/openapi.json" sort-required-props-first="true"></redoc>
<noscript>This page needs JavaScript. The same facts are in <a href="/openapi.json">openapi.json</a>.</noscript>
<script src="/docs/assets/redoc.js"></script>`;
  await writeFile(join(dir, 'index.html'), page('Sendwell API', head, body));
}
