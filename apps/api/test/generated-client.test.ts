import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { withSystem } from '../../../test/support/system.ts';

const run = (program, ...args) =>
  promisify(execFile)(program, args).catch((error) => Promise.reject(new Error(error.stdout + error.stderr)));

const PROGRAM = `
import createClient from 'openapi-fetch';
import type { components, paths, webhooks } from './api.d.ts';

type Models = components['schemas'];
type Alert = webhooks['alert']['post']['requestBody']['content']['application/json'];
export const originOf = (alert: Alert) => (alert.type === 'destination.down' ? alert.origin : undefined);

export async function use(baseUrl: string, key: string, url: string) {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: 'Bearer ' + key } });
  const input: Models['RequestInput'] = { url, delay: '1h', metadata: { order: 42 } };
  const created = await client.POST('/v1/requests', { body: input });
  await client.POST('/v1/requests', { body: { ...input, metadata: { order: 43 } } });
  const query = { metadata: { order: 42 }, status: ['scheduled' as const, 'queued' as const] };
  const listed = await client.GET('/v1/deliveries', { params: { query } });
  const found: Models['Delivery'][] = listed.data!.data.items;
  const cancelled = await client.POST('/v1/deliveries/cancel', { body: { kind: 'all', filter: { metadata: { order: 43 } } } });
  const quick = await client.POST('/v1/send/{url}', { params: { path: { url: url + '/a%20b?c=1&d=%2F' } }, body: { n: 1 } });
  // @ts-expect-error A wrong type is found before the call.
  const refused = await client.POST('/v1/requests', { body: { url: 1 } });
  return {
    id: created.data!.data.id,
    found: found.map(({ id }) => id),
    cancelled: cancelled.data!.data.count,
    quick: quick.response.status,
    refused: refused.error!.error.code,
  };
}`;

test('a client that is generated from the document compiles and works', () =>
  withSystem({}, async (system) => {
    const cache = resolve('node_modules/.cache');
    mkdirSync(cache, { recursive: true });
    const dir = mkdtempSync(join(cache, 'client-'));
    try {
      await run(
        'npm',
        'exec',
        '--offline',
        '--workspace=apps/api',
        '--',
        'openapi-typescript',
        `${system.url}/openapi.json`,
        '--output',
        join(dir, 'api.d.ts'),
      );
      writeFileSync(join(dir, 'program.mts'), PROGRAM);
      const compilerOptions = { strict: true, module: 'nodenext', types: [], lib: ['es2023', 'dom'] };
      writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['program.mts'] }));
      await run('node_modules/typescript/bin/tsc', '--project', dir);

      const receiver = await system.receiver();
      const call = `console.log(JSON.stringify(await use(...process.argv.slice(2))));`;
      writeFileSync(join(dir, 'main.mjs'), `${readFileSync(join(dir, 'program.mjs'))}\n${call}`);
      const result = JSON.parse(
        (await run(process.execPath, join(dir, 'main.mjs'), system.url, system.token, receiver.url)).stdout,
      );
      expect(result).toEqual({
        id: result.id,
        found: [result.id],
        cancelled: 1,
        quick: 201,
        refused: 'validation_error',
      });
      expect(await receiver.received()).toMatchObject([{ url: '/a%20b?c=1&d=%2F', text: '{"n":1}' }]);
    } finally {
      rmSync(dir, { recursive: true });
    }
  }));
