import { relative } from 'node:path';
import DefaultSequencer from '@jest/test-sequencer';

/** Rough seconds for the files that take longest, mostly by waiting for time-outs. */
const SLOW = {
  'faults/faults': 35,
  'flow/dispatch': 35,
  'product/fuzz': 30,
  'hosting/dev': 25,
  'schedules/faults': 25,
  'jobs/keys': 20,
  'flow/queue-limits': 20,
  'product/docs': 20,
  'clients/cli': 20,
  'flow/fairness': 20,
  'schedules/firing': 15,
  'workflows/sdk': 15,
  'flow/breaker': 15,
  'hosting/server-commands': 15,
  'hosting/nginx': 12,
  'hosting/odd-defaults': 12,
  'requests/interrupted': 12,
  'storage/retention': 12,
  'storage/upgrade-0.1.0': 12,
  'storage/upgrade-0.2.0': 12,
};

/** Jest starts the slowest files first, so that none is left to run alone. In a fresh clone it has no timings yet. */
export default class Sequencer extends DefaultSequencer {
  time(test) {
    const name = relative('test', test.path).replace('.test.ts', '');
    // The tests of one workspace are short, and fill the gaps at the end.
    return super.time(test) ?? (SLOW[name] ?? (name.startsWith('..') ? 1 : 5)) * 1000;
  }
}
