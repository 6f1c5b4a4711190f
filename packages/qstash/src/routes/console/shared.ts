// The console cannot call /v2, which takes only API keys. It gets the same handlers under /qstash.
import { type ParsedUrlQueryInput, stringify } from 'node:querystring';
import type { ApiContext } from '@sendwell/http/context';
import { route } from '@sendwell/http/route';
import { type ApiResponse, findResponse } from '@sendwell/store/db/idempotency';
import { z } from 'zod';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import type { Call, Route } from '../route.ts';

/** The handlers hide content themselves, by the caller's scopes. */
export const responses = { 200: z.unknown() };

interface Shared {
  /** The audit shows it. */
  operationId: string;
  /** Without it, the handler checks the body. */
  body?: z.ZodType<object>;
  /** For an action that would take effect again if it were repeated. Its handler stores the response in its own commit. */
  once?: true;
  /** Gives what the handler reads, if that is not the call's own body. */
  input?(body: never): Partial<Pick<Call, 'query' | 'bytes' | 'options'>>;
}

/** A bulk call must name its entries, so that it covers only those that were counted. */
const named = z.strictObject({ dlqIds: z.array(z.string()).min(1) });
const byIds = (operationId: string): Shared => ({ operationId, body: named });

/** The options with which a failed run goes again, under the names of their headers. */
export const retryOptions = z.record(z.string().regex(/^upstash-/i, 'Must begin with Upstash-'), z.string()).optional();

const retryByIds = (operationId: string): Shared => ({
  operationId,
  body: named.extend({ options: retryOptions }),
  input: ({ dlqIds, options = {} }: { dlqIds: string[]; options?: Record<string, string> }) => ({
    bytes: Buffer.from(JSON.stringify({ dlqIds })),
    options: new OptionHeaders(options),
  }),
});

const asQuery = (body: ParsedUrlQueryInput) => ({ query: stringify(body) });

/** A route that is not named here is left out. */
const SHARED: Record<string, Shared> = {
  'POST queues': { operationId: 'saveQstashQueue' },
  'DELETE queues/:name': { operationId: 'deleteQstashQueue' },
  'POST queues/:name/pause': { operationId: 'pauseQstashQueue' },
  'POST queues/:name/resume': { operationId: 'resumeQstashQueue' },
  'DELETE topics/:name': { operationId: 'deleteGroup' },
  'POST topics/:name/endpoints': { operationId: 'addToGroup' },
  'DELETE topics/:name/endpoints': { operationId: 'removeFromGroup' },
  'POST flowControl/*key/pause': { operationId: 'pauseFlowKey' },
  'POST flowControl/*key/resume': { operationId: 'resumeFlowKey' },
  'POST flowControl/*key/pin': { operationId: 'pinFlowLimits', input: asQuery },
  'POST flowControl/*key/unpin': { operationId: 'unpinFlowLimits', input: asQuery },
  'POST flowControl/*key/resetRate': { operationId: 'resetFlowRate', once: true },
  'GET globalParallelism': { operationId: 'getGlobalParallelism' },
  'GET keys': { operationId: 'getQstashKeys' },
  'POST keys/rotate': { operationId: 'rotateQstashKeys', once: true },
  'DELETE dlq': byIds('deleteDeadMessages'),
  'DELETE dlq/:name': { operationId: 'deleteDeadMessage' },
  'POST dlq/retry': byIds('retryDeadMessages'),
  'DELETE workflows/dlq': byIds('deleteDeadRuns'),
  'DELETE workflows/dlq/:id': { operationId: 'deleteDeadRun' },
  'POST workflows/dlq/resume': retryByIds('resumeDeadRuns'),
  'POST workflows/dlq/restart': retryByIds('restartDeadRuns'),
  'POST workflows/dlq/callback/:id': { operationId: 'rerunFailureFunction', once: true },
  'DELETE workflows/dlq/callback/:id': { operationId: 'cancelFailureFunction' },
};

function forConsole(context: ApiContext, original: Route, shared: Shared) {
  const { db, keyring } = context.store;
  return route({
    method: original.method.toLowerCase() as Lowercase<Route['method']>,
    path: `/qstash/${original.path.replace(/[:*]\w+/, ':name')}`,
    operationId: shared.operationId,
    scope: original.scope,
    summary: `The same as ${original.method} /v2/${original.path}`,
    body: shared.body ?? z.looseObject({}),
    idempotent: shared.once,
    responses,
    async handle(call) {
      const { idempotency } = call;
      // What the first call acted on may be gone by now.
      const first = idempotency && (await findResponse(db, keyring, idempotency));
      if (first) return first;
      const input = {
        param: call.params.name ?? '',
        query: '',
        destination: '',
        ...shared.input?.(call.body as never),
      };
      // None of these routes streams a list.
      return (await original.handle({ ...call, ...input })) as ApiResponse;
    },
  });
}

export const sharedRoutes = (context: ApiContext, table: Route[]) =>
  table.flatMap((original) => {
    const shared = SHARED[`${original.method} ${original.path}`];
    return shared ? forConsole(context, original, shared) : [];
  });
