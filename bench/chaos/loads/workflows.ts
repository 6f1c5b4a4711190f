import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { WorkflowContext } from '@upstash/workflow';
import { createWorkflow } from '@upstash/workflow/nextjs';
import { startApp } from '../../workflow/app.ts';
import type { Load } from './load.ts';

/** A step's submission fails while an api or Postgres is away, so the retries have to outlast any fault. */
const SETTINGS = { retries: 49, retryDelay: 'min(250 * (retried + 1), 3000)' };
const PARTS = [1, 2, 3, 4, 5];
/** About how many deliveries a run takes. */
const RUN_SIZE = 25;
const SILENCE_MS = 30_000;

const expectedOf = (n: number) => [n + 1, PARTS.map((part) => n * part), `/echo/${n}`, n * 2, true];

/** When the deliverer began the attempt, in whole seconds. It read the run after that. */
function signedAt(headers: Headers): number {
  const claims = headers.get('upstash-signature')!.split('.')[1]!;
  return (JSON.parse(Buffer.from(claims, 'base64url').toString()) as { iat: number }).iat * 1000;
}

/** Runs with every kind of step. Each must return the right result, and no step may run again once it is recorded. */
export const workflows: Load = async ({ apis, env, ledger, db }) => {
  const accepted = new Map<string, number>();
  const returned = new Map<string, unknown>();
  /** The step that each attempt ran, by its signature. The SDK answers 200 only once that step is recorded. */
  const ranIn = new Map<string, string>();
  const recordedAt = new Map<string, number>();
  let [offered, lastAnswerAt] = [0, 0];

  const step = (context: WorkflowContext<number>, name: string, result: number) =>
    context.run(name, () => {
      const key = `${context.workflowRunId} ${name}`;
      // An attempt that was already under way may repeat it. The second bound holds while the database's clock is ahead.
      if (Math.min(signedAt(context.headers), Date.now() - 1000) > (recordedAt.get(key) ?? Infinity))
        ledger.breaches.push(`${key} ran again after it was recorded`);
      ranIn.set(context.headers.get('upstash-signature')!, key);
      return result;
    });

  function define(url: string) {
    const child = createWorkflow<number, number>((context) => step(context, 'double', context.requestPayload * 2));
    const parent = createWorkflow<number, void>(async (context) => {
      const n = context.requestPayload;
      const first = await step(context, 'first', n + 1);
      const parts = await Promise.all(PARTS.map((part) => step(context, `part ${part}`, n * part)));
      await context.sleep('sleep', 1);
      const { body } = await context.call('call', { url: `${url}/echo/${n}`, ...SETTINGS });
      const invoked = await context.invoke('invoke', { workflow: child, body: n, ...SETTINGS });
      await context.notify('notify', 'go', 'now', context.workflowRunId);
      const [event, late] = await Promise.all([
        context.waitForEvent('wait', 'go'),
        context.waitForEvent('time out', 'never', { timeout: 1 }),
      ]);
      returned.set(context.workflowRunId, [
        first,
        parts,
        body,
        invoked.body,
        event.eventData === 'now' && late.timeout,
      ]);
    });
    return { parent, child };
  }

  function onAnswer({ headers }: Request, status: number): void {
    lastAnswerAt = Date.now();
    const key = ranIn.get(headers.get('upstash-signature')!);
    ranIn.delete(headers.get('upstash-signature')!);
    if (key && status === 200 && !recordedAt.has(key)) recordedAt.set(key, lastAnswerAt);
  }

  // The SDKs print every call that a fault breaks.
  console.error = console.warn = () => {};
  const app = await startApp(
    apis.map((api) => api.url),
    env.SENDWELL_API_KEY,
    define,
    onAnswer,
  );

  async function trigger(n: number): Promise<void> {
    const client = app.clients[n % app.clients.length]!;
    const run = await client
      .trigger({ url: app.urlOf('parent'), body: n, disableTelemetry: true, ...SETTINGS })
      .catch(() => undefined);
    if (run) accepted.set(run.workflowRunId, n);
  }

  const unsuccessful = () =>
    db.query<{ name: string; state: string; reason: string | null }>(
      `SELECT name, state, data #>> '{failure,reason}' AS reason FROM workflow_run WHERE state <> 'succeeded'`,
    );

  return {
    weight: 80,
    offer: () => ({ size: RUN_SIZE, done: trigger(++offered) }),
    async finish() {
      const since = Date.now();
      const isMoving = () => Date.now() - Math.max(since, lastAnswerAt) < SILENCE_MS;
      while (isMoving() && (await unsuccessful()).some((run) => run.state === 'running')) await sleep(500);
      for (const { name, state, reason } of await unsuccessful())
        ledger.breaches.push(`The run ${name} is ${state}: ${reason ?? 'it has stalled'}`);
      for (const [name, n] of accepted) {
        if (!isDeepStrictEqual(returned.get(name), expectedOf(n)))
          ledger.breaches.push(`The run ${name} of ${n} returned ${JSON.stringify(returned.get(name))}`);
      }
      console.log(
        `    ${accepted.size} workflow runs were accepted, and ${recordedAt.size} of their steps were watched for repeats`,
      );
    },
  };
};
