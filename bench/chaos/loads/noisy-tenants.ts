import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Spells } from '../spells.ts';
import { startTenant, type Tenant } from '../tenant.ts';
import type { Load } from './load.ts';

const SPELL_MS = 10_000;
const SLOW_MS = 3000;
const FLOOD_EVENTS = 50;

const DEATHS: ((res: ServerResponse) => unknown)[] = [
  (res) => res.writeHead(503).end(),
  (res) => res.destroy(),
  (res) => sleep(SLOW_MS).then(() => res.writeHead(504).end()),
];

/** A slow, a dead and a flooding tenant beside a healthy one, in one project. The first two recover and relapse. */
export const noisyTenants: Load = async (rig) => {
  const [slowness, death] = [new Spells(SPELL_MS), new Spells(SPELL_MS)];
  const slow: Tenant = await startTenant(rig, 'slow', {
    endpoints: 100,
    intercept: () => slowness.strike(slow.owed) && sleep(SLOW_MS),
  });
  const dead: Tenant = await startTenant(rig, 'dead', {
    endpoints: 6,
    intercept: (_req, res, endpoint) => death.strike(dead.owed) && DEATHS[endpoint % DEATHS.length]!(res),
  });
  const flooding = await startTenant(rig, 'flooding', { endpoints: 10 });
  const healthy = await startTenant(rig, 'healthy', { endpoints: 2 });

  let offers = 0;
  return {
    weight: 50,
    // They take turns, so that the shortest run has them all. The noise comes on top of the run's rate.
    offer() {
      const turn = offers++;
      const calls = [
        healthy.publish(),
        dead.publish(),
        turn % 5 === 0 && slow.publish(),
        turn % 20 === 0 && flooding.publish(FLOOD_EVENTS),
      ];
      return { size: 8, done: Promise.all(calls.filter((call) => call !== false)) };
    },
    finish() {
      for (const spells of [slowness, death]) spells.end();
      return Promise.resolve(
        `Tenants: ${slowness.count} slow spells, ${death.count} dead spells, ${Math.ceil(offers / 20)} floods`,
      );
    },
  };
};
