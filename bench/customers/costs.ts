// These costs are smaller than the difference between two runs, so the two sides take many short turns.
import { type Client, inParallel } from '../client.ts';
import { arrivalRate, createEndpoint, publishAll } from '../events.ts';
import { percentile, scaled, type Suite, withCluster } from '../harness.ts';
import { type Sink, startSink } from '../sink.ts';

const EVENTS_PER_TURN = 5000;
const TENANTS = 200;

const addTenants = (client: Client, sink: Sink, name: string, more: object = {}) =>
  inParallel(4, TENANTS, (index) =>
    createEndpoint(client, { url: sink.url, tenant: `${name}${index}`, event_types: ['*'], ...more }),
  );

const turn = (client: Client, sink: Sink, name: string) =>
  arrivalRate(sink, EVENTS_PER_TURN, () =>
    publishAll(client, EVENTS_PER_TURN, 100, (index) => `${name}${index % TENANTS}`),
  );

/** The median of how much slower `costly` is than `plain`, in percent. The first rounds only warm up. */
async function slowdown(rounds: number, plain: () => Promise<number>, costly: () => Promise<number>): Promise<number> {
  const shares: number[] = [];
  for (let round = -2; round < rounds; round++) {
    const rates = round % 2 ? [await plain(), await costly()] : [await costly(), await plain()].reverse();
    if (round >= 0) shares.push(100 * (1 - rates[1]! / rates[0]!));
  }
  return percentile(shares, 0.5);
}

export const signatureCost: Suite = ({ report, scale }) =>
  withCluster({}, async ({ client }) => {
    const sink = await startSink();
    const signature = { scheme: { header: 'X-Signature', value: 'sha256={signature}' }, secret: '5f'.repeat(32) };
    await addTenants(client, sink, 'plain');
    await addTenants(client, sink, 'signed', { signature });
    const side = (name: string) => () => turn(client, sink, name);
    report('A further signature costs', await slowdown(scaled(15, scale), side('plain'), side('signed')), '% of speed');
    sink.close();
  });

/** Stats cannot be turned off, so on one side a trigger drops what is counted, before it is written or folded. */
export const statsCost: Suite = ({ report, scale }) =>
  withCluster({}, async ({ client, sql }) => {
    const sink = await startSink();
    await addTenants(client, sink, 'tenant');
    await sql(`CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
      CREATE TRIGGER uncounted BEFORE INSERT ON stat_change FOR EACH ROW EXECUTE FUNCTION drop_row()`);
    const side = (trigger: string) => async () => {
      await sql(`ALTER TABLE stat_change ${trigger} TRIGGER uncounted`);
      return turn(client, sink, 'tenant');
    };
    report('Stats cost', await slowdown(scaled(15, scale), side('ENABLE'), side('DISABLE')), '% of speed');
    sink.close();
  });
