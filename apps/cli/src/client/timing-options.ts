import { option } from './define.ts';

export interface TimingFlags {
  delay?: string;
  at?: string;
}

export const timingOptions = () => [
  option('--delay <duration>', 'From now, such as 90s, 1h30m or 7d'),
  option('--at <time>', 'An RFC 3339 time with an offset, such as 2030-01-31T09:00:00+01:00').conflicts('delay'),
];
