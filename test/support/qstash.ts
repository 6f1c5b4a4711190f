import { Client, Receiver } from '@upstash/qstash';
import { startSystem } from './system.ts';
import { until } from './until.ts';

/** One system for a test file. The function returned gives a new project, with Upstash's own client as `qstash`. */
export function useQstash(options) {
  let system;
  beforeAll(async () => {
    // The SDK prints each refusal that it throws.
    jest.spyOn(console, 'error').mockImplementation(() => {});
    system = await startSystem(options);
  });
  afterAll(async () => {
    await system.close();
    expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
  });

  return async ({ respond, plan } = {}) => {
    const project = await system.project(plan);
    const qstash = new Client({
      baseUrl: system.url,
      token: project.token,
      enableTelemetry: false,
      devMode: false,
      retry: false,
    });
    const receiver = await system.receiver(respond);
    return {
      system,
      project,
      qstash,
      receiver,
      url: `${receiver.url}/hook`,
      keys: async () => (await project.get('/v2/keys').expect(200)).body,
      /** Waits until the message has an event in this state. */
      reaches: (messageId, state) => until(async () => (await qstash.logs({ filter: { messageId, state } })).logs[0]),
    };
  };
}

export const verify = (keys, arrival, url) =>
  new Receiver({ currentSigningKey: keys.current, nextSigningKey: keys.next, devMode: false }).verify({
    signature: arrival.headers['upstash-signature'],
    body: arrival.text,
    url,
  });

export const apiError = (status, text = '') => ({ status, message: expect.stringContaining(text) });

export const idsOf = (messages) => messages.map((message) => message.messageId);

export const textsOf = (arrivals) => arrivals.map((arrival) => arrival.text);
