import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { load } from 'js-yaml';

const RULES = resolve('examples/alerts.yml');
const { rules } = load(readFileSync(RULES, 'utf8')).groups[0];

const FAILED = 'sendwell_failed_total{job="s",instance="a",kind="request",reason="exhausted"}';
const STARTED = 'process_start_time_seconds{job="s",instance="a"}';
const FAILING = 'SendwellDeliveriesFailing';

// Each series has one sample a minute, in Prometheus's notation: "1x29" is thirty ones, and "_" is a missing sample.
// The last column says whether the alert fires at each given minute.
const CASES = [
  ['the first failure of a process', FAILING, { [FAILED]: '_x30 1x30' }, { 29: false, 31: true, 50: false }],
  ['a later failure', FAILING, { [FAILED]: '1x29 2x30' }, { 29: false, 31: true, 50: false }],
  [
    'a failure after a restart that brings the count back to its old value',
    FAILING,
    { [FAILED]: '1x60', [STARTED]: '0x29 1790x30' },
    { 29: false, 31: true, 50: false },
  ],
  ['every process is gone', 'SendwellDown', { sendwell_postgres_up: '1x9 stale' }, { 9: false, 12: true }],
  ['no deliverer', 'SendwellNoDeliverer', { 'sendwell_deliverers{state="live"}': '1x9 0x9' }, { 9: false, 12: true }],
  ['Postgres is away', 'SendwellPostgresDown', { sendwell_postgres_up: '1x9 0x9' }, { 9: false, 12: true }],
  ['old due work', 'SendwellFallingBehind', { sendwell_oldest_due_seconds: '0+60x20' }, { 10: false, 17: true }],
  [
    'half of all attempts fail',
    'SendwellAttemptsFailing',
    {
      'sendwell_attempts_total{outcome="succeeded"}': '0+10x60',
      'sendwell_attempts_total{outcome="http_5xx"}': '0x19 0+10x40',
    },
    { 19: false, 40: true },
  ],
  ['a crash', 'SendwellDelivererDied', { 'sendwell_deliverers{state="dead"}': '0x9 1x9' }, { 9: false, 11: true }],
];

test.each(CASES)('%s: %s fires under promtool, and not before', (_, alertname, series, expected) => {
  const { labels, annotations } = rules.find((rule) => rule.alert === alertname);
  const cause = alertname === FAILING ? { kind: 'request', reason: 'exhausted' } : {};
  const alert_rule_test = Object.entries(expected).map(([minute, fires]) => ({
    eval_time: `${minute}m`,
    alertname,
    exp_alerts: fires ? [{ exp_labels: { ...labels, ...cause }, exp_annotations: annotations }] : [],
  }));
  const input_series = Object.entries(series).map(([name, values]) => ({ series: name, values }));
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-alerts-'));
  const file = join(dir, 'test.json');
  writeFileSync(
    file,
    JSON.stringify({ rule_files: [RULES], tests: [{ interval: '1m', input_series, alert_rule_test }] }),
  );
  const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });
  rmSync(dir, { recursive: true });
  expect(`${status} ${stdout}${stderr}`).toMatch(/^0 .*SUCCESS/s);
});
