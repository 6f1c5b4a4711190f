import { MIB } from '@sendwell/core/bytes';
import { demand, type Fault, quickSend, within } from './fault.ts';

const WAVES = [300, 900];

/** Ever larger waves of calls at once, each with the largest body, until some are refused. */
export const overload: Fault = {
  seconds: 9,
  async run(rig, random) {
    const [api, body] = [random.below(2), Buffer.alloc(MIB, 'x')];
    for (const size of WAVES) {
      const entries = Array.from({ length: size }, () => rig.ledger.open({ body }));
      const refused = (await Promise.all(entries.map((entry) => quickSend(rig, api, entry)))).filter(
        (accepted) => !accepted,
      );
      await within(60_000, 'what was accepted is delivered', () =>
        entries.every((entry) => !entry.id || entry.delivered),
      );
      if (refused.length > 0) return `${refused.length} of ${size} calls of 1 MiB got 503 with Retry-After`;
    }
    demand(false, `${WAVES.at(-1)} calls of 1 MiB at once were all accepted`);
  },
};
