import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { BINARY } from '../processes.ts';
import { ALL_FAULTS, type FaultName, FULL_ROUND, planFaults, SHORT_FAULTS } from './plan.ts';
import { Random } from './random.ts';
import { startRig } from './rig.ts';
import { runChaos } from './run.ts';
import { buildWithoutSweep } from './without-sweep.ts';

const SHOWN = 10;

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .description('Inflicts faults on real processes under load, and checks that nothing accepted is lost.')
  .option('--short', 'a few faults and 5,000 requests, in about a minute')
  .option('--requests <count>', 'how many requests must be accepted (default: 200,000)', positive)
  .option('--faults <count>', 'how many faults to inflict (default: 50)', positive)
  .option('--rate <count>', 'how many requests to offer a second (default: from the two counts)', positive)
  .option('--seed <text>', 'repeats the order of the faults and the mix of the load')
  .addOption(new Option('--only <faults...>', 'these kinds of fault alone, once each').choices(ALL_FAULTS))
  .option('--without-sweep', 'runs a copy of the build that lacks the sweep, which must fail')
  .parse()
  .opts<{
    short?: true;
    requests?: number;
    faults?: number;
    rate?: number;
    seed?: string;
    only?: FaultName[];
    withoutSweep?: true;
  }>();

const seed = options.seed ?? String(randomInt(1e6));
const chosen = options.only ?? (options.short && SHORT_FAULTS);
const faults = planFaults(new Random(seed), chosen ?? FULL_ROUND, options.faults ?? chosen?.length ?? 50);
const requests = options.requests ?? (chosen ? 5000 : 200_000);
console.log(`Seed ${seed}: ${faults.length} faults, at least ${requests} requests, 2 api and 3 deliverer processes`);

const dir = mkdtempSync(join(tmpdir(), 'sendwell-chaos-'));
process.on('SIGINT', () => process.exit(130));
const rig = await startRig(dir, options.withoutSweep ? buildWithoutSweep(join(dir, 'build')) : BINARY);
const { counts, peakMegabytes, breaches, early } = await runChaos(rig, { seed, requests, faults, rate: options.rate });

console.log();
for (const [name, count] of Object.entries(counts)) console.log(`${name.padEnd(12)}${String(count).padStart(8)}`);
console.log(`\nThe largest process reached ${peakMegabytes} MB. The run took ${Math.round(process.uptime())} s.`);
for (const { id } of rig.ledger.owed.slice(0, SHOWN)) console.log(`Lost: ${id}`);
for (const { id, openedAt, notBefore, arrivals } of early.slice(0, SHOWN))
  console.log(`Early: ${id} ${JSON.stringify({ openedAt, notBefore, arrivals })}`);
for (const breach of breaches.slice(0, SHOWN)) console.log(breach);
if (breaches.length > SHOWN) console.log(`And ${breaches.length - SHOWN} more.`);

const hasFailed = counts.lost + counts.early + counts.stuck + counts.deadlocks + breaches.length > 0;
if (!hasFailed) rmSync(dir, { recursive: true });
console.log(hasFailed ? `FAILED with seed ${seed}. Logs and data are in ${dir}` : 'Passed.');
process.exit(hasFailed ? 1 : 0);
