import { KB } from '@sendwell/core/bytes';
import { notFound } from '@sendwell/core/errors';
import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import { MAX_BATCH_BYTES } from '@sendwell/core/requests/input';
import { readClock } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { Caller } from '@sendwell/http/auth/caller';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import type { Accepted } from '@sendwell/store/deliveries/accept';
import { mapBatch, readBatch } from '../protocol/batch.ts';
import { checkFanOut, dedupeKey, endpointsOf, queueSetupsOf, messageSpec } from '../protocol/deliveries.ts';
import { resourceName } from '../protocol/flow.ts';
import { type Message, type Publish, readMessage } from '../protocol/message.ts';
import { dedupeKeys, dropDuplicates } from '../store/dedupe.ts';
import { defaultsOfGroups, groupsFor } from '../store/groups.ts';
import { setUpQueues } from '../store/queue-setup.ts';
import { isWorkflow } from '../workflow/protocol/submission.ts';
import type { Submitter } from '../workflow/routes/submit.ts';
import { sizeOfJson } from './reserving.ts';
import { type Call, publishOf, type Route } from './route.ts';

interface Published {
  messageId: string;
  url: string;
  deduplicated?: true;
}

/** Pairs each message with its endpoints, or refuses them all. */
export async function resolveEndpoints(sql: Sql, projectId: string, messages: Message[]) {
  const groups = await groupsFor(sql, projectId, messages);
  const parts = messages.map((message) => {
    const endpoints = endpointsOf(message, groups);
    if (!endpoints) throw notFound(`URL group: ${message.destination}. A URL must begin with https://`);
    return { message, endpoints };
  });
  checkFanOut(parts);
  return parts;
}

/** Commits all of the messages or none. `toResponse` gets a result for each, or a list of them for a URL group. */
export async function publish(
  { store, intake }: ApiContext,
  call: Pick<Call, 'project' | 'provenance' | 'reserve' | 'idempotency'>,
  messages: Message[],
  toResponse: (results: (Published | Published[])[]) => ApiResponse,
): Promise<ApiResponse> {
  const { project, reserve, idempotency } = call;
  const projectId = project.id;
  const parts = await resolveEndpoints(store.db, projectId, messages);
  for (const { message, endpoints } of parts.filter((part) => part.message.toGroup))
    await reserve(endpoints.length * (message.body.length + sizeOfJson(message.options) + KB));
  await setUpQueues(store.db, projectId, messages.flatMap(queueSetupsOf));
  const time = readClock(store.clock);
  const specs = parts.flatMap(({ message, endpoints }) => endpoints.map((each) => messageSpec(message, each, time)));
  const deliveries = await intake.build(call, specs);
  const keys = parts.flatMap(({ message, endpoints }) => endpoints.map((each) => dedupeKey(message, each)));
  keys.forEach((key, index) => key !== undefined && dedupeKeys.set(deliveries[index]!, key));

  function response(accepted: Accepted[]): ApiResponse {
    let next = 0;
    const results = parts.map(({ message, endpoints }) => {
      const copies = endpoints.map(({ url }): Published => {
        const { delivery, repeats } = accepted[next++]!;
        return { messageId: repeats ?? delivery.id, url, deduplicated: repeats ? true : undefined };
      });
      return message.toGroup ? copies : copies[0]!;
    });
    return toResponse(results);
  }

  const check = keys.some((key) => key !== undefined) ? dropDuplicates : undefined;
  return intake.accept(projectId, { deliveries, idempotency, check, response });
}

const respondWithOne = (results: (Published | Published[])[]) =>
  respond(results.flat().every((published) => published.deduplicated) ? 202 : 201, results[0]);

/** Gives each publish to a URL group that group's default headers. */
async function addGroupDefaults({ store }: ApiContext, caller: Caller, publishes: Publish[]): Promise<void> {
  const names = publishes.map(({ destination }) => destination.trim()).filter((name) => !name.includes(':'));
  const defaults = await defaultsOfGroups(store, caller.project.id, names);
  for (const { destination, headers } of publishes) {
    const own = defaults.get(destination.trim());
    if (!own) continue;
    // A callback is told the message's headers, and may be given headers of its own.
    const holdsValues = Object.keys(own).some((name) => /-forward-/i.test(name));
    if (holdsValues && (headers.peek('upstash-callback') ?? headers.peek('upstash-failure-callback')))
      requireMayRedirect(caller.scopes, 'payloads', 'A callback for a group that has default headers');
    headers.addDefaults(own);
  }
}

export function publishRoutes(context: ApiContext, workflows: Submitter): Route[] {
  async function publishOne(call: Call, queueName?: string) {
    const given = publishOf(call, queueName);
    await addGroupDefaults(context, call, [given]);
    return publish(context, call, [readMessage(given, specContext(context))], respondWithOne);
  }
  return [
    {
      method: 'POST',
      path: 'publish',
      when: (req) => 'upstash-workflow-runid' in req.headers,
      scope: 'send',
      takesResults: true,
      takes: 'destination',
      maxBytes: () => MAX_BATCH_BYTES,
      handle: (call) => workflows.publish(call, [publishOf(call)], false),
    },
    { method: 'POST', path: 'publish', scope: 'send', takes: 'destination', handle: (call) => publishOne(call) },
    {
      method: 'POST',
      path: 'enqueue/:name',
      scope: 'send',
      takes: 'destination',
      handle: (call) => publishOne(call, validate(resourceName, call.param, 'queueName')),
    },
    {
      method: 'POST',
      path: 'batch',
      scope: 'send',
      takesResults: true,
      maxBytes: () => MAX_BATCH_BYTES,
      async handle(call) {
        const publishes = readBatch(readJson(call.bytes), call.req.socket.remoteAddress);
        if (publishes.some(isWorkflow)) return workflows.publish(call, publishes, true);
        if (call.overLimit) throw call.overLimit;
        await addGroupDefaults(context, call, publishes);
        const spec = specContext(context);
        const messages = mapBatch(publishes, (each) => readMessage(each, spec));
        return publish(context, call, messages, (results) => respond(201, results));
      },
    },
  ];
}
