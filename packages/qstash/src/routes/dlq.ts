import { notFound } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { replaySpec } from '@sendwell/core/requests/replay';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { type DlqFilter, dlqFilter, readFilter } from '../protocol/filters.ts';
import { queueSetupOfRow } from '../protocol/flow.ts';
import { type OpenedMessage, viewDeadLetter } from '../protocol/objects.ts';
import { deadLetters, takeFromDlq } from '../store/dlq.ts';
import { setUpQueues } from '../store/queue-setup.ts';
import { readMessages } from '../store/read.ts';
import { type Selection, selectMessages } from '../store/select.ts';
import { redactContent } from './redact.ts';
import { reusing } from './reserving.ts';
import { type Call, type Route } from './route.ts';
import { visibleTo } from './visible.ts';

const DEFAULT_COUNT = 100;

const filterOf = ({ query, bytes }: Call) => readFilter(dlqFilter, query, readJson(bytes));

const selectionOf = (context: ApiContext, project: Project, filter: DlqFilter): Selection => ({
  ...visibleTo(context, project),
  ...deadLetters(),
  filter,
  cursor: filter.cursor?.id,
  limit: filter.count ?? filter.dlqIds?.length ?? DEFAULT_COUNT,
});

async function remove(context: ApiContext, project: Project, filter: DlqFilter) {
  const { db } = context.store;
  const selection = selectionOf(context, project, filter);
  const found = await selectMessages(db, { ...selection, limit: selection.limit + 1 });
  const ids = found.slice(0, selection.limit).map((each) => each.id);
  const taken = await takeFromDlq(db, project.id, ids);
  return { deleted: taken.size, cursor: found.length > ids.length ? ids.at(-1) : undefined };
}

/** A message leaves the queue in the commit that makes its successor, so that two callers cannot both retry it. */
async function republish(
  { store, intake }: ApiContext,
  projectId: string,
  messages: OpenedMessage[],
): Promise<string[]> {
  const ids = messages.map((message) => message.id);
  await setUpQueues(store.db, projectId, messages.flatMap(queueSetupOfRow));
  const specs = messages.map(({ labels, ...row }) =>
    replaySpec({ ...row, metadata: labels ? { labels } : {} }, row.payload),
  );
  const { json } = await intake.accept(projectId, {
    deliveries: await intake.build(projectId, specs),
    async check(sql, accepted) {
      const taken = await takeFromDlq(sql, projectId, ids);
      for (const each of accepted) each.dropped = !taken.has(each.delivery.replayed_from!);
    },
    response: (accepted) =>
      respond(
        200,
        accepted.flatMap(({ delivery, dropped }) => (dropped ? [] : delivery.id)),
      ),
  });
  return JSON.parse(json) as string[];
}

/** Oldest first, which keeps their order. The cursor's mark is the time of the first call. */
async function retry(context: ApiContext, { project, reserve }: Call, filter: DlqFilter) {
  const since = filter.cursor?.mark ?? Math.ceil(context.store.clock.now());
  const selection = {
    ...selectionOf(context, project, filter),
    ...deadLetters(filter.dlqIds ? undefined : since),
    oldestFirst: true,
  };
  const retried: string[] = [];
  const reservePage = reusing(reserve);
  do {
    const { messages, cursor } = await readMessages(context.store, reservePage, selection);
    retried.push(...(await republish(context, project.id, messages)));
    selection.cursor = cursor;
    selection.limit -= messages.length;
  } while (selection.cursor && selection.limit > 0);
  if (filter.dlqIds && retried.length === 0) throw notFound('message in the dead-letter queue');
  return {
    responses: retried.map((messageId) => ({ messageId })),
    cursor: selection.cursor && `${selection.cursor}.${since}`,
  };
}

export function dlqRoutes(context: ApiContext): Route[] {
  async function list({ project, scopes, reserve }: Call, filter: DlqFilter) {
    const { messages, cursor } = await readMessages(context.store, reserve, selectionOf(context, project, filter));
    return { messages: messages.map((message) => redactContent(viewDeadLetter(message), scopes)), cursor };
  }

  const bulk = (
    method: Route['method'],
    path: string,
    act: (call: Call, filter: DlqFilter) => Promise<object>,
  ): Route => ({
    method,
    path,
    scope: method === 'GET' ? 'read' : 'manage',
    takes: 'query',
    handle: async (call) => respond(200, await act(call, filterOf(call))),
  });

  return [
    bulk('GET', 'dlq', list),
    bulk('DELETE', 'dlq', ({ project }, filter) => remove(context, project, filter)),
    bulk('POST', 'dlq/retry', (call, filter) => retry(context, call, filter)),
    {
      method: 'POST',
      path: 'dlq/retry/:name',
      scope: 'manage',
      handle: async (call) => respond(201, (await retry(context, call, { dlqIds: [call.param] })).responses[0]),
    },
    {
      method: 'GET',
      path: 'dlq/:name',
      scope: 'read',
      async handle(call) {
        const { messages } = await list(call, { dlqIds: [call.param] });
        if (!messages[0]) throw notFound('message in the dead-letter queue');
        return respond(200, messages[0]);
      },
    },
    {
      method: 'DELETE',
      path: 'dlq/:name',
      scope: 'manage',
      async handle({ project, param: id }) {
        const result = await remove(context, project, { dlqIds: [id] });
        if (result.deleted === 0) throw notFound('message in the dead-letter queue');
        return respond(200, result);
      },
    },
  ];
}
