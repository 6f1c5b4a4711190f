import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@sendwell/core/errors';
import { inSeconds } from './faults/fault.ts';
import { offerLoad, startLoads } from './load-mix.ts';
import type { StartedLoad } from './loads/load.ts';
import { type FaultName, FAULTS } from './plan.ts';
import { Random } from './random.ts';
import type { Rig } from './rig.ts';

const MAX_MEGABYTES = 500;
/** Longer than any delay, retry, rescue or gap between probes. What has not moved by then never will. */
const SILENCE_MS = 40_000;

export interface Run {
  seed: string;
  requests: number;
  faults: FaultName[];
  /** Requests offered a second. By default they are spread over the time that the faults take on an idle machine. */
  rate?: number;
}

async function inflict(rig: Rig, { seed, faults }: Run, loads: StartedLoad[]): Promise<void> {
  for (const [index, name] of faults.entries()) {
    await sleep(300);
    const began = Date.now();
    const finding = await FAULTS[name].run(rig, new Random(`${seed} fault ${index}`), loads).catch((error: unknown) => {
      rig.ledger.breaches.push(`${name}: ${describeError(error).message}`);
      return `FAILED: ${describeError(error).message}`;
    });
    const took = inSeconds(Date.now() - began).padStart(7);
    console.log(`${String(index + 1).padStart(3)} ${name.padEnd(20)} ${took}  ${finding}`);
    await rig.startAll();
  }
}

/** Waits until all is done or nothing arrives any more, and counts the unfinished. */
async function countStuck({ db, ledger }: Rig): Promise<number> {
  const since = Date.now();
  for (;;) {
    const [unfinished] = await db.query<{ count: number }>('SELECT count(*) FROM work');
    if (unfinished!.count === 0 || Date.now() - Math.max(since, ledger.lastArrivalAt) > SILENCE_MS)
      return unfinished!.count;
    await sleep(500);
  }
}

/** Inflicts the faults under load, lets the system come to rest, and stops it. */
export async function runChaos(rig: Rig, run: Run) {
  const { ledger } = rig;
  const seconds = run.faults.reduce((sum, name) => sum + FAULTS[name].seconds, 0);
  let stuck: number;
  try {
    const loads = await startLoads(rig);
    let isInflicting = true;
    const goesOn = () => isInflicting || (ledger.accepted < run.requests && ledger.breaches.length === 0);
    await Promise.all([
      offerLoad(loads, new Random(`${run.seed} load`), run.rate ?? run.requests / seconds, goesOn),
      inflict(rig, run, loads).finally(() => (isInflicting = false)),
    ]);
    for (const finding of await Promise.all(loads.map(async (load) => load.finish?.())))
      if (finding) console.log(finding);
    stuck = await countStuck(rig);
  } finally {
    await rig.stop();
  }
  const { counts, breaches, early } = ledger.close(rig.clock);
  const peakMegabytes = Math.round(Math.max(...rig.instances.map((instance) => instance.peakMegabytes)));
  if (peakMegabytes >= MAX_MEGABYTES) breaches.push(`A process grew to ${peakMegabytes} MB`);
  return { counts: { ...counts, stuck, deadlocks: rig.stores.postgres.deadlocks() }, peakMegabytes, breaches, early };
}
