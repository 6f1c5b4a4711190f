// The SDK and the command line, on small and large inputs, beside what Node and a bare HTTP client cost.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Sendwell } from '@sendwell/sdk/index';
import { type Cluster, medianMs, type Report, type Suite, withCluster } from './harness.ts';
import { BINARY } from './processes.ts';

const SDK = pathToFileURL(join(BINARY, '../sdk/index.js')).href;
const BATCH = 1000;

/** Far in the future, so that nothing is delivered. */
const request = (n: number) => ({
  url: `http://127.0.0.1/hooks/${n}`,
  delay: '30d',
  body: { order: n, note: 'x'.repeat(200) },
  metadata: { order: n },
});

const requests = (count: number) => Array.from({ length: count }, (_, n) => request(n));

async function timeCommandLine({ url, env, client }: Cluster, dir: string, report: Report, lines: number) {
  const options = { cwd: dir, env: { SENDWELL_URL: url, SENDWELL_API_KEY: env.SENDWELL_API_KEY }, maxBuffer: 2 ** 30 };
  const node = (...args: string[]) => promisify(execFile)(process.execPath, args, options);
  const time = async (name: string, runs: number, ...args: string[]) =>
    report(name, await medianMs(runs, () => node(...args)), 'ms');

  await time('node, doing nothing', 9, '-e', '');
  await time('node, importing sendwell/sdk', 9, '-e', `import('${SDK}')`);
  await time('sendwell --help', 9, BINARY, '--help');
  await time('sendwell send', 9, BINARY, 'send', request(0).url, '--delay', '30d', '-d', '{}');

  const postBatches = async () => {
    for (let sent = 0; sent < lines; sent += BATCH) {
      await client.call('POST', '/v1/requests/batch', { requests: requests(Math.min(BATCH, lines - sent)) });
    }
  };
  await postBatches();
  report(`bare HTTP, ${lines} requests in batches`, await medianMs(1, postBatches), 'ms');
  for (const count of [10, lines]) {
    const file = `${count}.jsonl`;
    writeFileSync(
      join(dir, file),
      requests(count)
        .map((each) => JSON.stringify(each))
        .join('\n'),
    );
    await time(`sendwell import, ${count} lines`, 1, BINARY, 'import', file);
    await time(`sendwell import, the same ${count} lines again`, 1, BINARY, 'import', file);
  }
  await time('sendwell requests list, 50 rows', 9, BINARY, 'requests', 'list');
  await time(`sendwell requests list, ${lines} rows`, 1, BINARY, 'requests', 'list', '--limit', String(lines));
}

async function timeSdk({ url, env, client }: Cluster, report: Report, rows: number) {
  const sdk = new Sendwell({ url, apiKey: env.SENDWELL_API_KEY });
  const time = async (name: string, runs: number, task: () => Promise<unknown>) =>
    report(name, await medianMs(runs, task), 'ms');

  await time('bare HTTP, one request', 300, () => client.call('POST', '/v1/requests', request(0)));
  await time('SDK, one request, with its idempotency key', 300, () => sdk.requests.create(request(0)));
  await time(`SDK, a batch of ${BATCH}`, 5, () => sdk.requests.createBatch(requests(BATCH)));
  await time(`SDK, iterating over ${rows} requests`, 1, async () => {
    let count = 0;
    for await (const _request of sdk.requests.list()) if (++count === rows) break;
  });
}

export default (({ report, scale }) =>
  withCluster({ deliverers: 0 }, async (cluster) => {
    const dir = mkdtempSync(join(tmpdir(), 'sendwell-clients-'));
    const lines = Math.max(100, Math.round(20_000 * scale));
    try {
      await timeCommandLine(cluster, dir, report, lines);
      await timeSdk(cluster, report, lines);
    } finally {
      rmSync(dir, { recursive: true });
    }
  })) satisfies Suite;
