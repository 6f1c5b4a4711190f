import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { Calendar } from '../src/schedules/calendar.ts';
import { sameTiming, timingSchema } from '../src/schedules/timing.ts';
import { cronFields, cronText, DAY, MINUTE, oracleRuns, watchClock } from './calendar-oracle.ts';

const calendar = new Calendar();
const cron = (expression, timezone?) => timingSchema.parse({ type: 'cron', expression, timezone });
const preview = (timing, after, count) =>
  calendar.preview(timing, Date.parse(after), count).map((run) => new Date(run).toISOString().slice(0, 16));

describe('against a minute-by-minute oracle', () => {
  test.each([
    ['America/New_York', '2026-03-08', 60],
    ['America/New_York', '2026-11-01', -60],
    ['Europe/Berlin', '2026-03-29', 60],
    ['Europe/Berlin', '2026-10-25', -60],
    ['Australia/Lord_Howe', '2026-04-05', -30],
    ['Australia/Lord_Howe', '2026-10-04', 30],
    ['America/Santiago', '2026-04-05', -60],
    ['America/Santiago', '2026-09-06', 60],
    ['Asia/Kolkata', '2026-03-29', 0],
    ['Antarctica/Troll', '2026-03-29', 120],
    ['Pacific/Apia', '2011-12-30', 1440],
  ])('%s around %s, when clocks move by %d minutes', (zone, date, moved) => {
    const middle = Date.parse(date);
    const readings = watchClock(zone, middle - 4 * DAY, 8);
    const offsets = readings.map(({ wall, instant }) => wall - instant);
    expect(offsets.at(-1) - offsets[0]).toBe(moved * MINUTE);
    const change = readings[offsets.indexOf(offsets.at(-1))].instant;

    const instant = fc.oneof(
      fc.integer({ min: -4 * 1440, max: 4 * 1440 }).map((minutes) => middle + minutes * MINUTE + 1),
      fc.integer({ min: 0, max: 260 }).map((minutes) => Math.max(change + (minutes - 130) * MINUTE, middle - 4 * DAY)),
    );
    fc.assert(
      fc.property(cronFields, fc.array(instant, { minLength: 12, maxLength: 12 }), (fields, instants) => {
        const expected = oracleRuns(fields, readings);
        const series = calendar.series({ type: 'cron', expression: cronText(fields), timezone: zone }, 0);
        const inView = (run) => (Math.abs(run - middle) <= 4 * DAY ? run : undefined);
        for (const from of instants) {
          expect(inView(series.after(from))).toBe(expected.find((run) => run > from));
          expect(inView(series.before(from))).toBe(expected.findLast((run) => run < from));
        }
      }),
      { seed: 4, numRuns: 60 },
    );
  });
});

describe('clock changes', () => {
  test('a time in the gap runs once, shifted by the gap, wherever the search starts', () => {
    const timing = cron('30 2 * * *', 'America/New_York');
    expect(preview(timing, '2026-03-07T12:00Z', 2)).toEqual(['2026-03-08T07:30', '2026-03-09T06:30']);
    expect(preview(timing, '2026-03-08T07:10Z', 1)).toEqual(['2026-03-08T07:30']);
  });

  test('a time in the repeated hour runs once, the first time', () => {
    const timing = cron('30 1 * * *', 'America/New_York');
    expect(preview(timing, '2026-10-31T12:00Z', 2)).toEqual(['2026-11-01T05:30', '2026-11-02T06:30']);
  });

  test('an hourly expression runs in both passes of the repeated hour', () => {
    const runs = preview(cron('30 * * * *', 'America/New_York'), '2026-11-01T05:00Z', 3);
    expect(runs).toEqual(['2026-11-01T05:30', '2026-11-01T06:30', '2026-11-01T07:30']);
  });

  test('a yearly run is found across other changes', () => {
    const runs = preview(cron('30 2 * 3 0#2', 'America/New_York'), '2025-07-01T00:00Z', 2);
    expect(runs).toEqual(['2026-03-08T07:30', '2027-03-14T07:30']);
  });

  test.each([
    ['America/Vancouver', '2027-01-15T16:00'],
    ['America/New_York', '2027-07-15T13:00'],
    ['America/New_York', '2100-07-15T13:00'],
    ['America/New_York', '4321-07-15T13:00'],
    ['America/New_York', '4321-01-15T14:00'],
    ['US/Pacific-New', '2027-01-15T17:00'],
  ])('09:00 in %s is %s UTC, whatever rules Node has', (timezone, run) => {
    expect(preview({ type: 'cron', expression: '0 9 * * *', timezone }, run.slice(0, 10), 1)).toEqual([run]);
  });

  test("the host's zone changes nothing", () => {
    const script = `
      import { Calendar } from '@sendwell/core/schedules/calendar';
      const runs = (timezone) =>
        new Calendar().preview({ type: 'cron', expression: '15 2 * * *', timezone }, Date.parse('2026-10-03'), 2);
      console.log(JSON.stringify([runs('UTC'), runs('Europe/Berlin')].flat().map((run) => new Date(run))));`;
    const output = execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script], {
      env: { ...process.env, TZ: 'Australia/Lord_Howe' },
    });
    expect(JSON.parse(output.toString())).toEqual(
      ['03T02', '04T02', '03T00', '04T00'].map((time) => `2026-10-${time}:15:00.000Z`),
    );
  });
});

describe('expressions', () => {
  test.each([
    ['@DAILY', '2026-01-02T00:00'],
    ['\uFEFF 0  9\t* * mon-fri\r\n', '2026-01-01T09:00'],
    ['0 0 l 2 *', '2026-02-28T00:00'],
    ['0 0 29 2 *', '2028-02-29T00:00'],
    ['0 0 * 2 1#5', '2044-02-29T00:00'],
    ['0 0 * * THU', '2026-01-08T00:00'],
    ['0 5 4 * * *', '2026-01-01T04:05'],
    ['*/60 */24 * * *', '2026-01-02T00:00'],
    ['0 0 12 ? * MON', '2026-01-05T12:00'],
    ['0 9 * * 0,7', '2026-01-04T09:00'],
    ['0 9 * * sun,5-7,FRI', '2026-01-02T09:00'],
    ['0 9 31,L,L 2 *', '2026-02-28T09:00'],
    ['0 9 * * 5L,1L', '2026-01-26T09:00'],
  ])('%j first runs at %s', (expression, first) => {
    expect(preview(cron(expression), '2026-01-01T00:00Z', 1)).toEqual([first]);
  });

  test.each([
    [{ expression: '' }, /empty/],
    [{ expression: '5 4' }, /5 fields.*has 2/],
    [{ expression: '0 0 31 2 *' }, /never fire/],
    [{ expression: '0 0 31 2,4 *' }, /never fire/],
    [{ expression: '61 * * * *' }, /61.*0-59/],
    [{ expression: 'H * * * *' }, /random/],
    [{ expression: '*/90 * * * *' }, /90.*minute.*interval/],
    [{ expression: '0 */48 * * *' }, /48.*hour.*interval/],
    [{ expression: '0/120 * * * * *' }, /120.*second.*interval/],
    [{ expression: '0 0 1-31/45 * *' }, /45.*day of month.*interval/],
    [{ expression: '0 0 * * */14' }, /14.*day of week.*interval/],
    [{ expression: '0 12 * * ? *' }, /seconds.*AWS/],
    [{ expression: '0 12 ? * 2 *' }, /seconds.*AWS/],
    [{ expression: '0 9 1-7 * */7' }, /Both day fields/],
    [{ expression: '0 9 */2 * MON' }, /Both day fields/],
    [{ expression: '0 9,,10 * * *' }, /Invalid/],
    [{ expression: '@reboot' }, /shorthand/],
    [{ expression: 'CRON_TZ=UTC 0 0 * * *' }, /timezone/],
    [{ timezone: 'Mars/Olympus' }, /Unknown time zone/],
    [{ timezone: 'BST' }, /Unknown time zone/],
    [{ timezone: '+02:00' }, /Unknown time zone/],
  ])('%j is refused, with the cause', (fields, cause) => {
    const { error } = timingSchema.safeParse({ type: 'cron', expression: '@daily', ...fields });
    expect(error.issues).toMatchObject([{ path: Object.keys(fields), message: expect.stringMatching(cause) }]);
  });

  test('ranges may overlap', () => {
    const hours = preview(cron('0 8-12,12-14 * * *'), '2026-01-01T00:00Z', 8).map((run) => Number(run.slice(11, 13)));
    expect(hours).toEqual([8, 9, 10, 11, 12, 13, 14, 8]);
  });

  test.each([
    ['*/90 * * * *', ['2026-01-01T01:00', '2026-01-01T02:00']],
    ['0 12 * * ? *', ['2026-01-01T00:12', '2026-01-01T01:12']],
    ['0 9 */9 * MON', ['2026-01-01T09:00', '2026-01-05T09:00']],
  ])('%j, stored before it was refused, runs as it did', (expression, runs) => {
    expect(preview({ type: 'cron', expression, timezone: 'UTC' }, '2026-01-01T00:00Z', 2)).toEqual(runs);
  });

  test('zones default to UTC and keep their names', () => {
    const zones = [null, 'europe/berlin', 'Asia/Kolkata'].map((zone) => cron('@daily', zone).timezone);
    expect(zones).toEqual(['UTC', 'Europe/Berlin', 'Asia/Kolkata']);
  });

  test('a timing is the same whatever its spacing or letter case, but not in another zone', () => {
    expect(sameTiming(cron('0 9 * * MON'), cron('0  9 * * mon', 'utc'))).toBe(true);
    expect(sameTiming(cron('0 9 * * MON'), cron('0 9 * * MON', 'Europe/Berlin'))).toBe(false);
  });
});

test('an interval stays on the grid of its anchor, however late it is asked', () => {
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 1, max: 100_000 }), fc.nat(), (anchor, seconds, elapsed) => {
      const series = calendar.series({ type: 'interval', every_seconds: seconds }, anchor);
      const next = series.after(anchor + elapsed);
      expect((next - anchor) % (seconds * 1000)).toBe(0);
      expect(next).toBeGreaterThan(anchor + elapsed);
      expect(series.before(next)).toBe(next - seconds * 1000);
      expect(series.before(next)).toBeLessThanOrEqual(anchor + elapsed);
    }),
    { seed: 4 },
  );
});
