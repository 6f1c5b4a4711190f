import { DAY } from '../time.ts';
import type { Direction, WallCron } from './cron.ts';
import type { Offsets, TimeZone } from './time-zone.ts';

/** Further from a clock change than `offsetsAround` can see it, and nearer than any zone's next change. */
const CLEAR_OF_CHANGE_MS = 3 * DAY;

/** The instants from `start` up to but excluding `end`, in which the expression is read at one offset. */
interface Span {
  start: number;
  end: number;
  offset: number;
}

/**
 * The daylight-saving rules. For an expression that names its hours, the old offset stays in force through a gap,
 * which shifts the skipped times by the gap, and the new offset waits out a repeated hour, which leaves only the
 * first pass. An expression that runs every hour just follows the clock.
 */
function spansAround({ before, after }: Offsets, at: number, everyHour: boolean): Span[] {
  const gap = everyHour ? 0 : Math.max(0, after - before);
  const repeat = everyHour ? 0 : Math.max(0, before - after);
  return [
    { start: -Infinity, end: at + gap, offset: before },
    { start: at + repeat, end: Infinity, offset: after },
  ];
}

function seekInSpan(cron: WallCron, { start, end, offset }: Span, from: number, direction: Direction): number[] {
  const edge = direction === 1 ? Math.max(from, start - 1) : Math.min(from, end);
  const run = cron.seek(edge + offset, direction) - offset;
  return run >= start && run < end ? [run] : [];
}

/**
 * The nearest run strictly after (1) or before (-1) an instant. cron-parser is never given the zone, because near a
 * clock change its answer depends on where the search starts.
 */
export function seekRun(cron: WallCron, zone: TimeZone, from: number, direction: Direction): number {
  const nearest = direction === 1 ? Math.min : Math.max;
  const farthest = direction === 1 ? Math.max : Math.min;

  let offsets = zone.offsetsAround(from);
  if (offsets.at === null) {
    const wall = cron.seek(from + offsets.before, direction);
    offsets = zone.offsetsAround(wall);
    if (offsets.at === null) return wall - offsets.before;
    from = farthest(from, wall - direction * DAY);
  }

  const spans = spansAround(offsets, offsets.at, cron.everyHour);
  const run = nearest(...spans.flatMap((span) => seekInSpan(cron, span, from, direction)));
  const horizon = offsets.at + direction * CLEAR_OF_CHANGE_MS;
  return nearest(run, horizon) === run ? run : seekRun(cron, zone, horizon, direction);
}
