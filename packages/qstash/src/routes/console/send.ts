// Publishing and starting runs. Unlike those of /v2, these take an idempotency key, and name every bad item of a batch.
import { ApiError, invalid, type Problems } from '@sendwell/core/errors';
import { MAX_BATCH_BYTES, MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { readBatch } from '../../protocol/batch.ts';
import { endpointsOf } from '../../protocol/deliveries.ts';
import { resourceName } from '../../protocol/flow.ts';
import { type Publish, readMessage } from '../../protocol/message.ts';
import { groupsFor } from '../../store/groups.ts';
import { readTrigger } from '../../workflow/protocol/submission.ts';
import type { Submitter } from '../../workflow/routes/submit.ts';
import { newRunName } from '../../workflow/transitions/start.ts';
import { publish } from '../publish.ts';
import { form, publishOfForm } from './form.ts';
import { responses } from './shared.ts';

const batch = z.strictObject({ items: z.array(z.unknown()).min(1).max(MAX_BATCH_REQUESTS) });

/** Reads each item alone. A result is missing where the item has problems. */
function readEach<Result>(items: unknown[], callerIp: string | undefined, read: (publish: Publish) => Result) {
  const problems: Problems = {};
  const results = items.map((item, index) => {
    try {
      return read(readBatch([item], callerIp)[0]!);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      for (const [path, texts] of Object.entries((error.details ?? { 0: [error.message] }) as Problems))
        problems[`items.${index}.${path.replace(/^0\.?/, '')}`] = texts;
      return undefined;
    }
  });
  return { results, problems };
}

function refuse(problems: Problems): void {
  if (Object.keys(problems).length > 0) throw invalid(problems);
}

const respondWithAll = (results: object[]) => respond(201, results);

export function sendRoutes(context: ApiContext, submitter: Submitter) {
  const sending = { method: 'post', scope: 'send', maxBytes: MAX_BATCH_BYTES, idempotent: true, responses } as const;
  return [
    route({
      ...sending,
      path: '/qstash/publish',
      operationId: 'publishMessage',
      summary: 'Publish a message, or put it in a queue',
      body: form,
      handle(call) {
        const given = publishOfForm(call.body, call.req.socket.remoteAddress);
        const queueName = given.headers.take('upstash-queue-name', resourceName);
        const message = readMessage({ ...given, queueName }, specContext(context));
        return publish(context, call, [message], respondWithAll);
      },
    }),
    route({
      ...sending,
      path: '/qstash/batch',
      operationId: 'publishMessages',
      summary: 'Publish a batch of messages, all or none',
      body: batch,
      async handle(call) {
        const { project, body, req } = call;
        const spec = specContext(context);
        const { results, problems } = readEach(body.items, req.socket.remoteAddress, (each) => readMessage(each, spec));
        const messages = results.filter((message) => message !== undefined);
        const groups = await groupsFor(context.store.db, project.id, messages);
        for (const [index, message] of results.entries()) {
          if (message && !endpointsOf(message, groups))
            problems[`items.${index}.destination`] = ['No such URL group. A URL must begin with https://'];
        }
        refuse(problems);
        return publish(context, call, messages, respondWithAll);
      },
    }),
    route({
      ...sending,
      path: '/qstash/trigger',
      operationId: 'startRun',
      summary: 'Start a workflow run',
      body: form,
      async handle(call) {
        const given = publishOfForm(call.body, call.req.socket.remoteAddress);
        return respondWithAll(await submitter.trigger(call, [given]));
      },
    }),
    route({
      ...sending,
      path: '/qstash/batch/trigger',
      operationId: 'startRuns',
      summary: 'Start a batch of workflow runs, all or none',
      body: batch,
      async handle(call) {
        const [{ items }, callerIp] = [call.body, call.req.socket.remoteAddress];
        const spec = { ...specContext(context), mayRead: false };
        refuse(readEach(items, callerIp, (each) => readTrigger(each, spec, newRunName())).problems);
        return respondWithAll(await submitter.trigger(call, readBatch(items, callerIp)));
      },
    }),
  ];
}
