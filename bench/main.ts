import { parseArgs } from 'node:util';
import type { Report, Suite } from './harness.ts';

const SUITES = [
  'peers',
  'throughput',
  'resources',
  'memory',
  'stored',
  'retention',
  'upgrade',
  'flow',
  'width',
  'remote',
  'endpoints',
  'customers',
  'sources',
  'tenants',
  'jobs',
  'schedules',
  'qstash',
  'workflow',
  'clients',
  'apply',
  'relay',
  'console',
];

const { values, positionals } = parseArgs({
  options: { scale: { type: 'string', default: '1' } },
  allowPositionals: true,
});
const scale = Number(values.scale);
if (!(scale > 0) || positionals.some((name) => !SUITES.includes(name.split('/')[0]!))) {
  console.error(`Usage: npm run bench -- [--scale 0.1] [${SUITES.join(' | ')}][/part]...`);
  process.exit(2);
}

const report: Report = (name, value, unit) => {
  const figure = value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
  console.log(`  ${name.padEnd(72)} ${figure.padStart(10)} ${unit}`);
};

for (const name of positionals.length > 0 ? positionals : SUITES) {
  console.log(name);
  const [file, part] = name.split('/');
  const { default: whole } = (await import(`./${file}.ts`)) as { default: Suite & { parts?: Record<string, Suite> } };
  const suite = part === undefined ? whole : whole.parts?.[part];
  if (!suite) {
    console.error(`${file} has no part "${part}". Its parts: ${Object.keys(whole.parts ?? {}).join(', ') || 'none'}`);
    process.exit(2);
  }
  await suite({ report, scale });
}
