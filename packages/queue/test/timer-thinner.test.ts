import { TimerThinner } from '@sendwell/queue/timer-thinner';
import fc from 'fast-check';

const kept = (thinner, times, now = 0) => times.filter((due_at) => thinner.needsJob({ id: 'req', due_at }, now));

test('every timer has a job at its own time, or less than a second before it', () => {
  const bursts = fc.array(fc.nat(3000), { minLength: 50, maxLength: 300 });
  const property = fc.property(bursts, (times) => {
    const jobs = kept(new TimerThinner(), times);
    return times.every((time) => jobs.some((job) => job <= time && time - job < 1000));
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test('a burst gets ten jobs for each second, and they are not relied on a second later', () => {
  const [thinner, times] = [new TimerThinner(), Array.from({ length: 2000 }, (_, index) => 5000 + index)];
  expect(kept(thinner, times)).toHaveLength(20);
  expect(kept(thinner, times, 500)).toHaveLength(0);
  expect(kept(thinner, times, 1500)).toHaveLength(20);
});
