import { parseArgs } from 'node:util';
import type { Report, Suite } from './harness.ts';

const SUITES = [
  'throughput',
  'resources',
  'stored',
  'retention',
  'upgrade',
  'flow',
  'jobs',
  'schedules',
  'qstash',
  'clients',
  'relay',
  'console',
];

const { values, positionals } = parseArgs({
  options: { scale: { type: 'string', default: '1' } },
  allowPositionals: true,
});
const scale = Number(values.scale);
if (!(scale > 0) || positionals.some((name) => !SUITES.includes(name))) {
  console.error(`Usage: npm run bench -- [--scale 0.1] [${SUITES.join(' | ')}]...`);
  process.exit(2);
}

const report: Report = (name, value, unit) => {
  const figure = value.toLocaleString('en-US', { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
  console.log(`  ${name.padEnd(72)} ${figure.padStart(10)} ${unit}`);
};

for (const name of positionals.length > 0 ? positionals : SUITES) {
  console.log(name);
  const { default: suite } = (await import(`./${name}.ts`)) as { default: Suite };
  await suite({ report, scale });
}
