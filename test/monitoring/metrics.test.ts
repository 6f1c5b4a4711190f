import { readFileSync } from 'node:fs';
import { freePort } from '@sendwell/cli/local/free-port';
import { load } from 'js-yaml';
import { spawnSendwell } from '../support/binary.ts';
import { clientFor } from '../support/client.ts';
import { startReceiver } from '../support/receiver.ts';
import { testEnv } from '../support/system.ts';
import { until } from '../support/until.ts';

test('each process serves its metrics, with no label that a caller chose, and the alert rules use only those', async () => {
  const [port, apiPort, delivererPort] = [await freePort(), await freePort(), await freePort()];
  const env = await testEnv({ PORT: String(port) });
  const processes = Object.entries({ api: apiPort, deliverer: delivererPort }).map(([role, metricsPort]) =>
    spawnSendwell([role], { ...env, SENDWELL_METRICS_PORT: String(metricsPort) }),
  );
  const receiver = await startReceiver(({ url }) => Number(url.slice(1)));
  const scrape = async (metricsPort) => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  try {
    for (const each of [apiPort, delivererPort])
      await until(async () => (await fetch(`http://127.0.0.1:${each}/healthz`)).ok);
    const client = clientFor(`http://127.0.0.1:${port}`, env.SENDWELL_API_KEY);
    await client.send({ url: receiver.url, delay: '1h' });
    await client.reaches(await client.send({ url: `${receiver.url}/200`, queue: 'chosen' }), 'succeeded');
    const failed = await client.reaches(await client.send({ url: `${receiver.url}/404` }), 'failed');
    const line = JSON.parse((await processes[1].prints(new RegExp(`.*${failed.id}.*`)))[0]);
    expect(line).toMatchObject({
      level: 'warn',
      id: failed.id,
      attempt: 1,
      response_status: 404,
      origin: receiver.url,
    });

    const text = (await scrape(apiPort)) + (await scrape(delivererPort));
    expect(text.split('\n')).toEqual(
      expect.arrayContaining([
        'sendwell_accepted_total{kind="request"} 3',
        'sendwell_attempts_total{kind="request",outcome="succeeded"} 1',
        'sendwell_attempts_total{kind="request",outcome="http_4xx"} 1',
        'sendwell_failed_total{kind="request",reason="permanent-status"} 1',
        'sendwell_attempt_duration_seconds_count 2',
        'sendwell_delivery_lag_seconds_count 2',
        'sendwell_backlog{state="scheduled"} 1',
        'sendwell_oldest_due_seconds 0',
        'sendwell_deliverers{state="live"} 1',
        'sendwell_deliverers{state="dead"} 0',
      ]),
    );
    expect(text).not.toMatch(/chosen|127\.0\.0\.1|prj_/);
    const { rules } = load(readFileSync('examples/alerts.yml', 'utf8')).groups[0];
    for (const name of rules.flatMap((rule) => rule.expr.match(/sendwell_\w+/g)))
      expect(text).toContain(`# TYPE ${name} `);
  } finally {
    await Promise.all([receiver.close(), ...processes.map((each) => each.stop('SIGKILL'))]);
  }
});
