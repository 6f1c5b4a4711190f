import { setTimeout as sleep } from 'node:timers/promises';
import { itemFor, submit } from '../calls.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';
import { demand, type Fault, inSeconds, within } from './fault.ts';

const MAX_LATE_MS = 5000;
const RECOVERY_MS = 10_000;

/** Each api must accept work that is due now and soon, and all of it must go out nearly on time. */
async function checkService(rig: Rig): Promise<string> {
  const items = Array.from({ length: 10 }, (_, index) => {
    const notBefore = Date.now() + index * 200;
    return itemFor(
      rig,
      { notBefore },
      { scheduled_at: new Date(notBefore).toISOString(), queue: `probe-${notBefore}` },
    );
  });
  const accepted = await Promise.all(items.map((item, index) => submit(rig, index, [item])));
  demand(accepted.every(Boolean), 'The api refused work without Redis');
  const lateness = () =>
    Math.max(
      ...items.map(
        ({ entry }) => (entry.arrivals[0]?.at ?? Date.now()) - Math.max(entry.notBefore!, entry.acceptedAt!),
      ),
    );
  while (lateness() <= MAX_LATE_MS && items.some(({ entry }) => entry.arrivals.length === 0)) await sleep(50);
  demand(lateness() <= MAX_LATE_MS, `Work was over ${inSeconds(MAX_LATE_MS)} late without Redis`);
  return `at most ${inSeconds(lateness())} late`;
}

/** Normal means that wake-ups are published and taken again. */
async function checkRecovery({ db, redis }: Rig): Promise<string> {
  const since = Date.now();
  const [installation] = await db.query<{ id: string }>('SELECT id FROM installation');
  const prefix = `sendwell:${installation!.id}:due`;
  const published = async () => Number(await redis.get(`${prefix}:id`));
  const before = await published();
  const flows = async () => (await published()) > before + 10 && (await redis.llen(`${prefix}:wait`)) === 0;
  return `wake-ups flowed again after ${await within(RECOVERY_MS, 'wake-ups flow through Redis again', flows, since)}`;
}

async function outage(rig: Rig, begin: () => unknown, end: () => unknown): Promise<string> {
  let service: string;
  try {
    await begin();
    service = await checkService(rig);
  } finally {
    await end();
  }
  return `${service}; ${await checkRecovery(rig)}`;
}

/** So that an api and a deliverer have to start without Redis. */
async function restartSome({ apis, deliverers }: Rig, random: Random): Promise<void> {
  const instances = [apis[random.below(2)]!.instance, deliverers[random.below(3)]!];
  await Promise.all(instances.map((instance) => instance.stop('SIGTERM').then(() => instance.start())));
}

export const flushRedis: Fault = { seconds: 1, run: (rig) => rig.redis.flushall().then(() => checkRecovery(rig)) };

export const emptyRedis: Fault = {
  seconds: 2,
  run: (rig) => rig.stores.redis.restartEmpty().then(() => checkRecovery(rig)),
};

export const fillRedis: Fault = {
  seconds: 4,
  run: (rig) =>
    outage(
      rig,
      () => rig.redis.config('SET', 'maxmemory', 1),
      () => rig.redis.config('SET', 'maxmemory', 0),
    ),
};

export const crashRedis: Fault = {
  seconds: 7,
  run: (rig, random) =>
    outage(
      rig,
      () => rig.stores.redis.crash().then(() => restartSome(rig, random)),
      () => rig.stores.redis.restart(),
    ),
};

export const blackHoleRedis: Fault = {
  seconds: 9,
  run(rig, random) {
    const begin = () => {
      rig.proxies.redis.blackHole();
      return random.below(2) ? restartSome(rig, random) : undefined;
    };
    return outage(rig, begin, () => rig.proxies.redis.heal());
  },
};
