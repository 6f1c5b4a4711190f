// The limits that queues and endpoints share.
import type { Rate } from '@sendwell/sdk/index';
import { option } from './define.ts';
import { cleared, integer, orNone, rate } from './values.ts';

export interface LimitFlags {
  parallelism?: number | 'none';
  rate?: Rate | 'none';
  ordered?: boolean;
}

export const limitOptions = () => [
  option('--parallelism <count>', 'Attempts under way at once, or "none"', orNone(integer)),
  option('--rate <rate>', 'Such as 100/s or 5/10m, or "none"', orNone(rate)),
  option('--ordered', 'Deliver one at a time and in order, for each concurrency key'),
  option('--no-ordered', 'Stop doing so'),
];

export const readLimits = (flags: LimitFlags) => ({
  parallelism: cleared(flags.parallelism),
  rate: cleared(flags.rate),
  ordered: flags.ordered,
});
