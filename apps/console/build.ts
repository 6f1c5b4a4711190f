import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import buildReference from './build-reference.ts';

const source = (path: string) => join(import.meta.dirname, 'src', path);

const OPTIONS = {
  bundle: true,
  minify: true,
  target: 'es2022',
  loader: { '.svg': 'dataurl' },
} satisfies BuildOptions;

async function inlined(path: string): Promise<string> {
  const { outputFiles } = await build({ ...OPTIONS, entryPoints: [source(path)], write: false });
  return outputFiles[0]!.text;
}

const html = (title: string, head: string, body: string) =>
  `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>${title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
${head}</head><body>${body}</body></html>`;

const writePage = (dir: string, name: string, ...parts: Parameters<typeof html>) =>
  writeFile(join(dir, `${name}.html`), html(...parts));

/** Empties `dir`, and bundles a script and its styles into it. Gives the tags that load them from under `base`. */
async function bundle(dir: string, base: string, entryPoints: string[]): Promise<string> {
  await rm(dir, { recursive: true, force: true });
  await mkdir(dir, { recursive: true });
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: entryPoints.map(source),
    entryNames: '[name]-[hash]',
    outdir: join(dir, 'assets'),
    metafile: true,
  });
  const asset = (extension: string) =>
    `${base}/assets/${basename(Object.keys(metafile.outputs).find((path) => path.endsWith(extension))!)}`;
  return `<link rel="stylesheet" href="${asset('.css')}"><script defer src="${asset('.js')}"></script>`;
}

/** The portal is a bundle of its own, so tenants are sent none of the operator's pages. */
async function buildPortal(dir: string): Promise<void> {
  const assets = await bundle(dir, '/portal', ['portal/main.tsx', 'styles/portal.css']);
  await writePage(
    dir,
    'index',
    'Webhooks',
    `<link rel="icon" href="data:,">${assets}`,
    '<noscript>This page needs JavaScript.</noscript>',
  );
}

/** Writes the console to `console/` in `distDir`, the portal to `portal/`, and the API reference. */
export default async function buildConsole(distDir: string): Promise<void> {
  await buildPortal(join(distDir, 'portal'));
  const dir = join(distDir, 'console');
  const assets = await bundle(dir, '/admin', ['main.tsx', 'styles/main.css']);
  const icon = `<link rel="icon" href="data:image/svg+xml;base64,${await readFile(source('styles/logo.svg'), 'base64')}">`;
  await buildReference(distDir, (title, head, body) => html(title, icon + head, body));
  const page = (name: string, title: string, head: string, body: string) =>
    writePage(dir, name, title, icon + head, body);

  const style = `<style>${await inlined('styles/standalone.css')}</style>`;
  const markup = (name: string) => readFile(source(`standalone/${name}.html`), 'utf8');
  await page('index', 'Sendwell', assets, '<noscript>The console needs JavaScript.</noscript>');
  await page(
    'login',
    'Log in · Sendwell',
    style,
    `${await markup('login')}<script>${await inlined('standalone/login.ts')}</script>`,
  );
  await page(
    'redis-down',
    'Bull Board · Sendwell',
    `${style}<meta http-equiv="refresh" content="5">`,
    await markup('redis-down'),
  );
}
