import { basename } from 'node:path';
import DefaultSequencer from '@jest/test-sequencer';

/** Rough seconds for the files that take longest. */
const SLOW = { dispatch: 80, fuzz: 45, faults: 30, dev: 25, 'job-keys': 25, docs: 25, 'workflow-sdk': 20, cli: 15 };

/** Jest starts the slowest files first, so that none is left to run alone. In a fresh clone it has no timings yet. */
export default class Sequencer extends DefaultSequencer {
  time(test) {
    return super.time(test) ?? (SLOW[basename(test.path, '.test.ts')] ?? 5) * 1000;
  }
}
