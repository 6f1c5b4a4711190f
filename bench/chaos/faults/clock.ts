import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR } from '@sendwell/core/time';
import { submitUntilAccepted, itemFor } from '../calls.ts';
import { demand, type Fault, inSeconds, within, withWitness } from './fault.ts';

const PER_SECOND = 10;
const HOLD_MS = 4000;
/** Enough to last through both steps. */
const BACKLOG = 100;
const MAX_GAP_MS = 2500;

/** The database's clock goes back an hour, and later forward again, while a queue runs at its rate and a claim is live. */
export const stepClock: Fault = {
  seconds: 11,
  run: (rig) =>
    withWitness(rig, async (witness) => {
      const rate = { queue: `clock-${randomUUID()}`, perSecond: PER_SECOND };
      const { queue } = rate;
      await rig.apis[0]!.client.call('PUT', `/v1/queues/${queue}`, { rate: { limit: PER_SECOND, period_seconds: 1 } });
      const items = Array.from({ length: BACKLOG }, () => itemFor(rig, { rate }, { queue }));
      const times = () => items.flatMap(({ entry }) => entry.arrivals.map(({ at }) => at)).sort((a, b) => a - b);
      await submitUntilAccepted(rig, 0, items);
      await within(5000, 'the rate is in use', () => times().length >= PER_SECOND);

      await rig.clock.step(-HOUR);
      await sleep(HOLD_MS);
      await rig.clock.step(HOUR);
      await within(15_000, 'the backlog is delivered', () => items.every(({ entry }) => entry.delivered));

      const gapMs = Math.max(...times().map((at, index, all) => at - (all[index - 1] ?? at)));
      demand(gapMs <= MAX_GAP_MS, `A rate stalled for ${inSeconds(gapMs)}`);
      demand(witness.answers.length === 1, `${witness.id} was rescued from a live deliverer`);
      witness.release();
      await witness.succeeds(5000);
      return `an hour back and forward: the rate's longest gap was ${inSeconds(gapMs)}, and the live claim stayed`;
    }),
};
