import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build, type BuildOptions } from 'esbuild';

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

/** Writes the console to `console/` in `distDir`: three pages, and the script and styles of the main one. */
export default async function buildConsole(distDir: string): Promise<void> {
  const dir = join(distDir, 'console');
  await rm(dir, { recursive: true, force: true });
  await mkdir(dir, { recursive: true });
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: [source('main.tsx'), source('styles/main.css')],
    entryNames: '[name]-[hash]',
    outdir: join(dir, 'assets'),
    metafile: true,
  });
  const asset = (extension: string) =>
    `/admin/assets/${basename(Object.keys(metafile.outputs).find((path) => path.endsWith(extension))!)}`;

  const icon = await readFile(source('styles/logo.svg'), 'base64');
  const page = (name: string, title: string, head: string, body: string) =>
    writeFile(
      join(dir, `${name}.html`),
      `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>${title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:image/svg+xml;base64,${icon}">${head}</head><body>${body}</body></html>`,
    );

  const style = `<style>${await inlined('styles/standalone.css')}</style>`;
  const markup = (name: string) => readFile(source(`standalone/${name}.html`), 'utf8');
  const assets = `<link rel="stylesheet" href="${asset('.css')}"><script defer src="${asset('.js')}"></script>`;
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
