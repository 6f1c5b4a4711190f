import { notFound } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { replayAction } from '@sendwell/http/bulk/actions';
import { runBulk } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { type DlqFilter, dlqFilter, readFilter } from '../protocol/filters.ts';
import { viewDeadLetter } from '../protocol/objects.ts';
import { deadLetters, takeFromDlq } from '../store/dlq.ts';
import { readMessages } from '../store/read.ts';
import { type Selection, selectMessages } from '../store/select.ts';
import { redactContent } from './redact.ts';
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

async function selectPage({ store }: ApiContext, selection: Selection) {
  const found = await selectMessages(store.db, { ...selection, limit: selection.limit + 1 });
  const page = found.slice(0, selection.limit);
  return { page, cursor: found.length > page.length ? page.at(-1)!.id : undefined };
}

async function remove(context: ApiContext, project: Project, filter: DlqFilter) {
  const { page, cursor } = await selectPage(context, selectionOf(context, project, filter));
  const ids = page.map(({ id }) => id);
  return { deleted: await context.store.db.transaction((sql) => takeFromDlq(sql, project.id, ids)), cursor };
}

/** Oldest first, which keeps their order. The cursor's mark is the time of the first call. */
async function retry(context: ApiContext, call: Call, filter: DlqFilter) {
  const { project } = call;
  const since = filter.cursor?.mark ?? Math.ceil(context.store.clock.now());
  const selection = {
    ...selectionOf(context, project, filter),
    ...deadLetters(filter.dlqIds ? undefined : since),
    oldestFirst: true,
  };
  const { page, cursor } = await selectPage(context, selection);
  const responses: { messageId: string }[] = [];
  await runBulk(context, {
    ...replayAction(context.store, call, ['message'], { projectId: project.id }),
    targets: async (_kind, progress) => page.filter(({ id }) => id > (progress.cursor ?? '')),
    committed: ({ rows }) => responses.push(...rows.map(({ id }) => ({ messageId: id }))),
  });
  if (filter.dlqIds && responses.length === 0) throw notFound('message in the dead-letter queue');
  return { responses, cursor: cursor && `${cursor}.${since}` };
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
