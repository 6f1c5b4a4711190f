import { inParallel } from './client.ts';
import { type Cluster, percentile, type Suite, withCluster } from './harness.ts';
import { eventOf, rateOf } from './load.ts';
import { startSink } from './sink.ts';

const ROUNDS = 6;
const BATCH = 100;

const body = JSON.stringify(eventOf(500));

/** One way to hand in `size` messages for a destination. */
interface Route {
  name: string;
  size: number;
  call(urls: string[]): [path: string, body: string, headers?: Record<string, string>];
}

const request = (url: string) => `{"url":"${url}","body":${body}}`;

// The headers that the SDK's publishJSON sends.
const headers = { 'content-type': 'application/json', 'upstash-method': 'POST' };

const PAIRS: [Route, Route][] = [
  [
    { name: '/v1/requests', size: 1, call: ([url]) => ['/v1/requests', request(url!)] },
    { name: '/v2/publish', size: 1, call: ([url]) => [`/v2/publish/${url}`, body, headers] },
  ],
  [
    {
      name: '/v1/requests/batch',
      size: BATCH,
      call: (urls) => ['/v1/requests/batch', `{"requests":[${urls.map(request).join()}]}`],
    },
    {
      name: '/v2/batch',
      size: BATCH,
      call: (urls) => ['/v2/batch', JSON.stringify(urls.map((destination) => ({ destination, headers, body })))],
    },
  ],
];

async function deliveredRate({ client }: Cluster, route: Route, count: number): Promise<number> {
  const sink = await startSink();
  async function call(index: number): Promise<void> {
    const urls = Array.from({ length: route.size }, (_, offset) => `${sink.url}/${index * route.size + offset}`);
    const { status, text } = await client.raw('POST', ...route.call(urls));
    if (status !== 201) throw new Error(`${route.name} answered ${status}: ${text}`);
  }
  const send = () => inParallel(route.size === 1 ? 64 : 4, count / route.size, call);
  return rateOf(count, send, () => sink.received(count)).finally(sink.close);
}

/** The two APIs take turns at going first, so that a growing table favours neither. */
export default (async ({ report, scale }) => {
  const count = Math.ceil((10_000 * scale) / BATCH) * BATCH;
  await withCluster({}, async (cluster) => {
    for (const pair of PAIRS) {
      const sides = pair.map((route) => ({ route, rates: [] as number[], cpu: new Map<string, number>() }));
      for (const { route } of sides) await deliveredRate(cluster, route, count);
      for (let round = 0; round < ROUNDS; round++) {
        for (const { route, rates, cpu } of round % 2 === 0 ? sides : sides.toReversed()) {
          const spent = await cluster.cpuDuring(async () => rates.push(await deliveredRate(cluster, route, count)));
          for (const [part, ms] of Object.entries(spent)) cpu.set(part, (cpu.get(part) ?? 0) + ms);
        }
      }
      const [v1, v2] = sides.map(({ route, rates, cpu }) => {
        const rate = percentile(rates, 0.5);
        report(`${route.name}, 500 B bodies, median of ${ROUNDS}`, rate, 'delivered/s');
        for (const [part, ms] of cpu) report(`  ${part}`, (ms * 1000) / count / ROUNDS, 'µs each');
        return rate;
      });
      report(`${pair[1].name} against ${pair[0].name}`, (100 * v2!) / v1!, '%');
    }
  });
}) satisfies Suite;
