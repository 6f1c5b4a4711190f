import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { submitUntilAccepted, itemFor } from '../calls.ts';
import type { Rig, Instance } from '../rig.ts';
import { demand, type Fault, inSeconds, within, withWitness, type Witness } from './fault.ts';

const REPEAT_MS = 15_000;
const FROZEN_MS = 30_000;
const SHUTDOWN_MS = 30_000;

const CLAIMS = `SELECT d.id, pid FROM work d JOIN deliverer ON deliverer.id = claimed_by WHERE status = 'delivering'`;

async function holderOf(rig: Rig, witness: Witness): Promise<Instance> {
  const [claim] = await rig.db.query<{ pid: number }>(`${CLAIMS} AND d.id = $1`, [witness.id]);
  const instance = rig.deliverers.find((each) => each.server.pid === claim?.pid);
  demand(instance, `${witness.id} is under way, but no running deliverer holds it`);
  return instance;
}

/** The one thing that the ledger takes from the database: what a deliverer held when it stopped. */
async function excuseClaimsOf(rig: Rig, instance: Instance): Promise<number> {
  const claims = await rig.db.query<{ id: string }>(`${CLAIMS} AND pid = $1`, [instance.server.pid]);
  rig.ledger.excuse(claims.map((claim) => claim.id));
  return claims.length;
}

const repeatOf = (witness: Witness, since: number, limitMs = REPEAT_MS) =>
  within(limitMs, `${witness.id} is repeated`, () => witness.answers.length > 1, since);

export const killDeliverer: Fault = {
  seconds: 10,
  run: (rig) =>
    withWitness(rig, async (witness) => {
      const instance = await holderOf(rig, witness);
      const since = Date.now();
      await instance.stop('SIGKILL');
      const held = await excuseClaimsOf(rig, instance);
      const [took] = await Promise.all([repeatOf(witness, since), instance.start()]);
      witness.release();
      await witness.succeeds(5000);
      return `it held ${held}; repeated after ${took}`;
    }),
};

export const freezeDeliverer: Fault = {
  seconds: 33,
  run: (rig) =>
    withWitness(rig, async (witness) => {
      const instance = await holderOf(rig, witness);
      const since = Date.now();
      instance.server.child.kill('SIGSTOP');
      let took: string;
      try {
        // If this result counted, the request would fail for good.
        witness.answers[0]!(400);
        await excuseClaimsOf(rig, instance);
        // A claim that was on its way has been committed by now, and nothing has been rescued yet.
        await sleep(4500);
        await excuseClaimsOf(rig, instance);
        took = await repeatOf(witness, since);
        await sleep(since + FROZEN_MS - Date.now());
      } finally {
        instance.server.child.kill('SIGCONT');
      }
      await sleep(2000);
      witness.release();
      await witness.succeeds(5000);
      return `repeated after ${took}; the stale result was ignored`;
    }),
};

async function terminate(instance: Instance): Promise<string> {
  const since = Date.now();
  const overdue = setTimeout(() => instance.server.child.kill('SIGKILL'), SHUTDOWN_MS);
  await instance.stop('SIGTERM');
  clearTimeout(overdue);
  demand(instance.server.child.exitCode === 0, `No clean exit within ${inSeconds(SHUTDOWN_MS)} of SIGTERM`);
  return inSeconds(Date.now() - since);
}

export const stopDeliverer: Fault = {
  seconds: 3,
  run: (rig) =>
    withWitness(rig, async (witness) => {
      const instance = await holderOf(rig, witness);
      const [took] = await Promise.all([terminate(instance), sleep(1000).then(() => witness.release())]);
      const unwritten = await rig.db.query('SELECT FROM work WHERE id = $1', [witness.id]);
      demand(unwritten.length === 0, `The deliverer left without recording ${witness.id}`);
      await witness.succeeds(5000);
      return `finished its attempts and left after ${took}`;
    }),
};

export const stopHungDeliverer: Fault = {
  seconds: 22,
  run: (rig) =>
    withWitness(rig, async (witness) => {
      rig.ledger.excuse([witness.id]);
      const took = await terminate(await holderOf(rig, witness));
      // Sooner than a rescue could be.
      await repeatOf(witness, Date.now(), 5000);
      witness.release();
      await witness.succeeds(5000);
      return `handed back an attempt and left after ${took}`;
    }),
};

export const killApi: Fault = {
  seconds: 2,
  async run(rig, random) {
    const api = random.below(2);
    // More than one write holds, so that the kill finds some calls answered and some not.
    const batches = Array.from({ length: 24 }, () => Array.from({ length: 50 }, () => itemFor(rig)));
    const calls = batches.map((items) => submitUntilAccepted(rig, api, items));
    await Promise.race(calls);
    await rig.apis[api]!.instance.stop('SIGKILL');
    const cut = batches.filter(([item]) => item!.entry.id === undefined).length;
    await Promise.all(calls);
    return `${cut} of ${batches.length} calls were unanswered, and were repeated under their keys`;
  },
};

export const wrongKey: Fault = {
  seconds: 2,
  async run(rig, random) {
    const role = random.below(2) ? 'api' : 'deliverer';
    const env = { ...rig.env, PORT: '0', SENDWELL_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
    const { code, stderr } = await promisify(execFile)(process.execPath, [rig.binary, role], {
      env,
      timeout: 20_000,
    }).then(
      (output) => ({ code: 0, ...output }),
      (error: { code: number; stderr: string }) => error,
    );
    demand(code === 1 && stderr.startsWith('SENDWELL_ENCRYPTION_KEY'), `The ${role} did not refuse the key: ${stderr}`);
    return `the ${role} refused to start, and said why`;
  },
};
