import { setTimeout as sleep } from 'node:timers/promises';
import { itemFor, submitUntilAccepted } from '../calls.ts';
import type { Rig } from '../rig.ts';
import { demand, type Fault, inSeconds, quickSend, within, withWitness } from './fault.ts';

const REFUSAL_MS = 7000;
const RECOVERY_MS = 15_000;
const STANDBY_MS = 60_000;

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
      AND origin = $1 AND group_key IS NULL AND queue NOT IN (SELECT name FROM queue WHERE rate_limit IS NOT NULL) LIMIT 1`;
    const { origin } = new URL(rig.receiver.url);
    await within(
      4 * RECOVERY_MS,
      'the backlog is worked off',
      async () => (await rig.db.query(backlog, [origin])).length === 0,
    );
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

/** Commits from before the standby became synchronous did not wait for it, so it must also have caught up with those. */
async function makeSynchronous({ db }: Rig): Promise<void> {
  await db.query(`ALTER SYSTEM SET synchronous_standby_names = '*'`);
  await db.query('SELECT pg_reload_conf()');
  const reaches = (lsn: string) => async () =>
    (await db.query(`SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= $1`, [lsn])).length > 0;
  await within(STANDBY_MS, 'the standby is synchronous', reaches('0/0'));
  const [written] = await db.query<{ lsn: string }>('SELECT pg_current_wal_lsn() AS lsn');
  await within(STANDBY_MS, 'the standby has caught up', reaches(written!.lsn));
}

export const promoteStandby: Fault = {
  seconds: 10,
  async run(rig) {
    const { postgres } = rig.stores;
    await postgres.startStandby();
    let calls: Promise<void>[] = [];
    // The kill comes straight after an acknowledgement, with other commits under way. The delay keeps that work from
    // being sent first, so that it arrives only if the standby has it.
    async function killAmidCalls(): Promise<void> {
      const batch = () => Array.from({ length: 10 }, () => itemFor(rig, {}, { delay: '2s' }));
      calls = Array.from({ length: 20 }, (_, api) => submitUntilAccepted(rig, api, batch()));
      await Promise.race(calls);
      await postgres.loseHost();
    }
    try {
      await makeSynchronous(rig);
      return await outage(rig, 1000, killAmidCalls, () => postgres.promoteStandby());
    } finally {
      // If this failed before the promotion, the next standby would copy the setting and then wait for a standby of its own.
      await rig.db.query('ALTER SYSTEM RESET synchronous_standby_names');
      await rig.db.query('SELECT pg_reload_conf()');
      await Promise.all(calls);
    }
  },
};
