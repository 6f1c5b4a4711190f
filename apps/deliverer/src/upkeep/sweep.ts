import type { LaneId, Line } from '@sendwell/core/delivery/wakeups';
import { SECOND } from '@sendwell/core/time';
import { scanLines } from '@sendwell/store/engine/lines';
import { scanLanes } from '@sendwell/store/engine/scan-lanes';
import type { Sql } from '@sendwell/store/sql';
import type { Alarm } from '../alarm.ts';
import type { Destinations } from '../gate/destinations.ts';
import type { Gate } from '../gate/gate.ts';
import type { Duty } from './duties.ts';
import type { Lookout } from './lookout.ts';

const LANES_PER_SWEEP = 2000;
const LINES_PER_SWEEP = 250;

/** Finds in Postgres all that wake-ups would have told. Past its bounds, the next sweep goes on where this one stopped. */
export function sweepDuty(sql: Sql, lookout: Lookout, gate: Gate, alarm: Alarm, destinations: Destinations): Duty {
  let lastLane: LaneId | undefined;
  let lastLine: Line | undefined;
  return {
    name: 'sweep',
    everyMs: SECOND,
    async run() {
      const { timer_in_ms, any_held, any_queued, any_blocked } = await lookout();
      if (timer_in_ms !== null) alarm.setIn(timer_in_ms);
      gate.forgetIdle();
      if (any_held || !destinations.isEmpty) await destinations.sync(sql);
      const heads = any_queued ? await scanLanes(sql, lastLane, LANES_PER_SWEEP) : [];
      lastLane = heads[LANES_PER_SWEEP - 1];
      gate.wake({ places: heads.filter((head) => !head.paused) });
      const lines = any_blocked ? await scanLines(sql, lastLine, LINES_PER_SWEEP) : [];
      lastLine = lines[LINES_PER_SWEEP - 1];
      gate.wake({ lines: lines.filter((line) => line.stalled) });
    },
  };
}
