// `sendwell apply` on a YAML file: of every section together, and of each alone.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { figure, medianMs, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { BINARY } from './processes.ts';

const url = (n: number, version: number) => `http://127.0.0.1/v${version}/${n}`;

/** Each entry differs from the others, and from itself in another version. */
const ENTRIES: Record<string, (n: number, version: number, isAlone: boolean) => object> = {
  queues: (n, version) => ({ parallelism: n + version, rate: { limit: 10, period_seconds: 1 } }),
  event_types: (n, version) => ({ description: `Version ${version}`, example: { n } }),
  sources: (n, version) => ({ scheme: 'stripe', secret: `whsec_${n}_${version}` }),
  endpoints: (n, version) => ({
    url: url(n, version),
    tenant: `t${n}`,
    event_types: ['invoice.*'],
    headers: { Authorization: 'Bearer ${TOKEN}' },
    parallelism: version,
  }),
  schedules: (n, version, isAlone) => ({
    timing: {
      type: 'cron',
      expression: `${n % 60} ${Math.floor(n / 60) % 24} ${1 + (Math.floor(n / 1440) % 28)} ${5 + version} *`,
      timezone: 'Europe/Berlin',
    },
    request: { ...(isAlone ? { url: url(n, version) } : { endpoint: `k${n}` }), body: { n, version } },
  }),
};

const part =
  (sections: string[], size: number): Suite =>
  ({ report, scale }) =>
    withCluster({}, async ({ url: SENDWELL_URL, env: { SENDWELL_API_KEY } }) => {
      const dir = mkdtempSync(join(tmpdir(), 'sendwell-apply-'));
      const file = join(dir, 'sendwell.yaml');
      const count = scaled(size / sections.length, scale);
      const entriesOf = (section: string, version: number) =>
        Object.fromEntries(
          Array.from({ length: count }, (_, n) => [`k${n}`, ENTRIES[section]!(n, version, sections.length === 1)]),
        );
      const options = { env: { SENDWELL_URL, SENDWELL_API_KEY, TOKEN: 'secret' }, maxBuffer: 2 ** 30 };

      for (const [step, version] of [
        ['new', 1],
        ['unchanged', 1],
        ['all changed', 2],
        ['all pruned', 0],
      ] as const) {
        writeFileSync(
          file,
          dump(Object.fromEntries(version ? sections.map((each) => [each, entriesOf(each, version)]) : [])),
        );
        const ms = await medianMs(1, () =>
          promisify(execFile)(process.execPath, [BINARY, 'apply', file, '--prune'], options),
        );
        report(
          `${figure(count * sections.length)} ${sections.length === 1 ? sections[0] : 'entries'}, ${step}`,
          ms,
          'ms',
        );
      }
      rmSync(dir, { recursive: true });
    });

const ALL = Object.keys(ENTRIES);

export default suiteOf({
  small: part(ALL, 10),
  mixed: part(ALL, 10_000),
  ...Object.fromEntries(ALL.map((section) => [section, part([section], 10_000)])),
});
