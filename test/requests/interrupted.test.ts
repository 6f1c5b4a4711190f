import { dataOf } from '../support/endpoints.ts';
import { withSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const statusesOf = ({ attempts }) => attempts.map(({ attempt_number, status }) => `${attempt_number} ${status}`);

/** A receiver that leaves the first call to each path unanswered. */
function hangingOnce(system) {
  const seen = new Set();
  return system.receiver(({ url }) => (seen.has(url) ? 200 : void seen.add(url)));
}

test.concurrent('an attempt that a shutdown cuts short is listed, spends nothing and is no failure', () =>
  withSystem({}, async (system) => {
    const receiver = await hangingOnce(system);
    const endpoint = await dataOf(system.post('/v1/endpoints', { url: `${receiver.url}/endpoint` }));
    const ids = [
      await system.send({ url: `${receiver.url}/request`, max_attempts: 1 }),
      await system.send({ endpoint: endpoint.id, max_attempts: 1 }),
    ];
    const published = system.post(`/v2/publish/${receiver.url}/message`, {}).set('Upstash-Retries', '0');
    const { messageId } = (await published.set('Upstash-Callback', `${receiver.url}/callback`)).body;
    await receiver.received(3);
    await system.deliverers[0].close();

    for (const id of ids) {
      const detail = await system.detail(id);
      expect(detail).toMatchObject({ status: 'queued', attempt_count: 0, error_message: null });
      expect(detail.attempts).toMatchObject([
        { status: 'interrupted', error_message: expect.stringMatching(/shut down/), retry: null },
      ]);
    }
    expect(await dataOf(system.get(`/v1/endpoints/${endpoint.id}`))).toMatchObject({
      failing_since: null,
      last_error: null,
    });
    expect(await system.sql('SELECT FROM traffic_tally WHERE attempts + retried + failed > 0')).toEqual([]);
    expect(await system.sql(`SELECT FROM record WHERE kind = 'message_callback'`)).toEqual([]);

    await system.addDeliverer();
    for (const id of ids)
      expect(statusesOf(await system.reaches(id, 'succeeded'))).toEqual(['1 interrupted', '1 succeeded']);
    const states = async (query) => (await system.get(`/v2/events?${query}`)).body.events.map(({ state }) => state);
    await until(async () => (await states(`messageId=${messageId}`)).includes('DELIVERED'));
    expect(await states(`messageId=${messageId}`)).toEqual(['DELIVERED', 'ACTIVE', 'ACTIVE', 'CREATED']);
    expect(await states('state=ERROR')).toEqual([]);
  }),
);

test.concurrent('so is one that a crash cuts short, but not a claim that was never to be sent', () =>
  withSystem({ deliverers: 0 }, async (system) => {
    const receiver = await system.receiver();
    const [sent, unsent] = [
      await system.send({ url: receiver.url, max_attempts: 1 }),
      await system.send({ url: receiver.url }),
    ];
    // What a deliverer leaves that dies while it sends one and is about to end the other.
    await system.sql(
      `UPDATE work SET status = 'delivering', claimed_by = 'dlv_gone', claim_token = 1,
         last_started_at = CASE WHEN id = $1 THEN now() END`,
      [sent],
    );
    await system.addDeliverer();
    const detail = await system.reaches(sent, 'succeeded');
    expect(statusesOf(detail)).toEqual(['1 interrupted', '1 succeeded']);
    expect(detail.attempts[0].error_message).toMatch(/crashed/);
    expect(statusesOf(await system.reaches(unsent, 'succeeded'))).toEqual(['1 succeeded']);
  }),
);
