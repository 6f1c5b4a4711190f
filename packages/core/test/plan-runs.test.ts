import fc from 'fast-check';
import { Calendar } from '../src/schedules/calendar.ts';
import { replannedRun } from '../src/schedules/model.ts';
import { MISSED_RUN_POLICIES, planRuns } from '../src/schedules/plan-runs.ts';

const calendar = new Calendar();
const everySecond = calendar.series({ type: 'interval', every_seconds: 1 }, 0);

test.each([
  ['latest', [5000, 6000, 7000]],
  ['all', [2000, 3000, 4000, 5000, 6000, 7000]],
  ['skip', [6000, 7000]],
])('after an outage, %s fires %j', (policy, runs) => {
  expect(planRuns(everySecond, 2000, policy, { upSince: 5500, now: 7000 })).toEqual({ runs, nextRunAt: 8000 });
});

test('nothing fires early', () => {
  expect(planRuns(everySecond, 2000, 'all', { upSince: 0, now: 1999 })).toEqual({ runs: [], nextRunAt: 2000 });
});

test('a run over a minute late is missed even without an outage', () => {
  const hourly = calendar.series({ type: 'interval', every_seconds: 3600 }, 0);
  expect(planRuns(hourly, 3_600_000, 'skip', { upSince: 0, now: 3_660_000 }).runs).toEqual([3_600_000]);
  expect(planRuns(hourly, 3_600_000, 'skip', { upSince: 0, now: 3_660_001 }).runs).toEqual([]);
});

test('all keeps the latest 1,000 runs of a year of seconds', () => {
  const series = calendar.series({ type: 'cron', expression: '* * * * * *', timezone: 'Europe/Berlin' }, 0);
  const now = Date.parse('2027-01-01T00:00:00.500Z');
  const { runs } = planRuns(series, Date.parse('2026-01-01'), 'all', { upSince: now, now });
  expect(runs).toEqual(Array.from({ length: 1000 }, (_, i) => now - 500 - (999 - i) * 1000));
});

test('without an outage, every policy fires each run once, however the ticks fall', () => {
  const pauses = fc.array(fc.integer({ min: 0, max: 20_000 }), { maxLength: 20 });
  fc.assert(
    fc.property(fc.constantFrom(...MISSED_RUN_POLICIES), pauses, (policy, waits) => {
      const fired = [];
      let [now, dueAt] = [0, 1000];
      for (const wait of waits) {
        now += wait;
        const plan = planRuns(everySecond, dueAt, policy, { upSince: 0, now });
        fired.push(...plan.runs);
        dueAt = plan.nextRunAt;
      }
      expect(fired).toEqual(Array.from({ length: Math.floor(now / 1000) }, (_, i) => (i + 1) * 1000));
    }),
    { seed: 4 },
  );
});

test.each([
  ['moves earlier, even into the past', '2027-01-14T17:00Z', '2027-01-15T17:00Z', '2027-01-15T16:00Z'],
  ['moves later, and the last run is not repeated', '2027-01-14T15:00Z', '2027-01-15T15:00Z', '2027-01-15T16:00Z'],
  ['stays if it is right, even when overdue', '2027-01-15T18:00Z', '2027-01-15T16:00Z', '2027-01-15T16:00Z'],
])('under new zone rules a next run %s', (_name, last, next, expected) => {
  const schedule = {
    timing: { type: 'cron', expression: '0 9 * * *', timezone: 'America/Vancouver' },
    anchor_at: new Date(0),
    updated_at: new Date(0),
    last_run_at: new Date(last),
    next_run_at: new Date(next),
  };
  expect(replannedRun(new Calendar(), schedule)).toBe(Date.parse(expected));
});
