import { setTimeout as sleep } from 'node:timers/promises';
import { events } from './loads/events.ts';
import { limitedQueues } from './loads/limited-queues.ts';
import type { Load, StartedLoad } from './loads/load.ts';
import { noisyTenants } from './loads/noisy-tenants.ts';
import { oauth2 } from './loads/oauth2.ts';
import { projects } from './loads/projects.ts';
import { requests } from './loads/requests.ts';
import { schedules } from './loads/schedules.ts';
import { source } from './loads/source.ts';
import { shuffledUpserts, upserts } from './loads/upserts.ts';
import { workflows } from './loads/workflows.ts';
import type { Random } from './random.ts';
import type { Rig } from './rig.ts';

/** To add a kind of load, write a file in `loads` and list it here. */
const LOADS: Load[] = [
  requests,
  projects,
  upserts,
  shuffledUpserts,
  limitedQueues,
  schedules,
  events,
  source,
  noisyTenants,
  oauth2,
  workflows,
];

const MAX_CALLS_UNDER_WAY = 200;

export const startLoads = (rig: Rig): Promise<StartedLoad[]> => Promise.all(LOADS.map(async (load) => load(rig)));

/** Offers a steady mix of requests for as long as `goesOn` says. */
export async function offerLoad(
  loads: StartedLoad[],
  random: Random,
  perSecond: number,
  goesOn: () => boolean,
): Promise<void> {
  const weighted = loads.flatMap((load) => Array.from({ length: load.weight ?? 0 }, () => load));
  const underWay = new Set<Promise<unknown>>();
  let [credit, last] = [0, performance.now()];
  while (goesOn()) {
    await sleep(10);
    credit = Math.min(credit + ((performance.now() - last) * perSecond) / 1000, perSecond);
    last = performance.now();
    while (credit > 0 && underWay.size < MAX_CALLS_UNDER_WAY) {
      const { size, done } = weighted[random.below(weighted.length)]!.offer!(random);
      const call = done.finally(() => underWay.delete(call));
      underWay.add(call);
      credit -= size;
    }
  }
  await Promise.all(underWay);
}
