import { stepClock } from './faults/clock.ts';
import type { Fault } from './faults/fault.ts';
import { overload } from './faults/overload.ts';
import { dropPartitions } from './faults/partitions.ts';
import { blackHolePostgres, crashPostgres, promoteStandby } from './faults/postgres.ts';
import {
  freezeDeliverer,
  killApi,
  killDeliverer,
  stopDeliverer,
  stopHungDeliverer,
  wrongKey,
} from './faults/processes.ts';
import { hostileReceivers } from './faults/receivers.ts';
import { blackHoleRedis, crashRedis, emptyRedis, fillRedis, flushRedis } from './faults/redis.ts';
import { rateLimitedHost, unavailableHost } from './faults/throttling.ts';
import type { Random } from './random.ts';

export const FAULTS = {
  'kill-deliverer': killDeliverer,
  'freeze-deliverer': freezeDeliverer,
  'stop-deliverer': stopDeliverer,
  'stop-hung-deliverer': stopHungDeliverer,
  'kill-api': killApi,
  'flush-redis': flushRedis,
  'empty-redis': emptyRedis,
  'fill-redis': fillRedis,
  'crash-redis': crashRedis,
  'black-hole-redis': blackHoleRedis,
  'crash-postgres': crashPostgres,
  'black-hole-postgres': blackHolePostgres,
  'promote-standby': promoteStandby,
  'step-clock': stepClock,
  'drop-partitions': dropPartitions,
  'rate-limited-host': rateLimitedHost,
  'unavailable-host': unavailableHost,
  overload,
  'hostile-receivers': hostileReceivers,
  'wrong-key': wrongKey,
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

export const ALL_FAULTS = Object.keys(FAULTS) as FaultName[];

/** Every kind, and the quick ones four times. A fault then takes about 5 s on average. */
export const FULL_ROUND = ALL_FAULTS.flatMap((name) => Array<FaultName>(FAULTS[name].seconds <= 3 ? 4 : 1).fill(name));

export const SHORT_FAULTS: FaultName[] = [
  'kill-deliverer',
  'stop-deliverer',
  'kill-api',
  'empty-redis',
  'crash-redis',
  'crash-postgres',
  'promote-standby',
];

/** Round after round of these kinds, each round in a new order. */
export function planFaults(random: Random, kinds: FaultName[], count: number): FaultName[] {
  return Array.from({ length: Math.ceil(count / kinds.length) }, () => random.shuffled(kinds))
    .flat()
    .slice(0, count);
}
