import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../rig.ts';
import { demand, type Fault, inSeconds, quickSend, within, withWitness } from './fault.ts';

const REFUSAL_MS = 7000;
const RECOVERY_MS = 15_000;

/** An attempt ends during the outage. Its result must be written afterwards, with no second arrival. */
const outage = (rig: Rig, ms: number, begin: () => unknown, end: () => unknown) =>
  withWitness(rig, async (witness) => {
    const callEach = () => Promise.all(rig.apis.map((_, api) => quickSend(rig, api, rig.ledger.open())));
    let refusalMs: number;
    try {
      await begin();
      const lasting = sleep(ms);
      // The backends of a killed postmaster take a moment to notice.
      await sleep(500);
      witness.release();
      const since = Date.now();
      demand(!(await callEach()).includes(true), 'A call was accepted without Postgres');
      refusalMs = Date.now() - since;
      demand(refusalMs <= REFUSAL_MS, `A 503 took ${inSeconds(refusalMs)}`);
      await lasting;
    } finally {
      await end();
    }
    const [accepting, recorded] = await Promise.all([
      within(RECOVERY_MS, 'both api processes accept again', async () => !(await callEach()).includes(false)),
      witness.succeeds(RECOVERY_MS),
    ]);
    // The lateness of later faults is measured at modest load, not behind what has piled up here.
    const backlog = `SELECT FROM work WHERE status IN ('scheduled', 'queued') AND due_at < now() - interval '1 second'
      AND group_key IS NULL AND queue NOT IN (SELECT name FROM queue WHERE rate_limit IS NOT NULL) LIMIT 1`;
    await within(4 * RECOVERY_MS, 'the backlog is worked off', async () => (await rig.db.query(backlog)).length === 0);
    return `503 after ${inSeconds(refusalMs)}; accepting ${accepting} after its return, the kept result written after ${recorded}`;
  });

export const crashPostgres: Fault = {
  seconds: 8,
  run: (rig, random) =>
    outage(
      rig,
      1000 + random.below(3000),
      () => rig.stores.postgres.crash(),
      () => rig.stores.postgres.restart(),
    ),
};

export const blackHolePostgres: Fault = {
  seconds: 16,
  // Often longer than the heartbeat timeout, so that every deliverer looks dead afterwards.
  run: (rig, random) =>
    outage(
      rig,
      6000 + random.below(6000),
      () => rig.proxies.postgres.blackHole(),
      () => rig.proxies.postgres.heal(),
    ),
};
