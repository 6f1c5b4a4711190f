// The dead-letter queue of workflows: the failed runs that have not been resumed, restarted or deleted.
import { conflict, notFound } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import type { Creator } from '@sendwell/http/accept/provenance';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import type { Sql } from '@sendwell/store/db/sql';
import { readFilter } from '../../protocol/filters.ts';
import { queueSetupsOfFlows } from '../../protocol/flow.ts';
import { OptionHeaders } from '../../protocol/option-headers.ts';
import type { Call, Route } from '../../routes/route.ts';
import { visibleTo } from '../../routes/visible.ts';
import { setUpQueues } from '../../store/queue-setup.ts';
import { runDlqFilter, type RunFilter } from '../protocol/filters.ts';
import { viewDeadRun } from '../protocol/log.ts';
import type { Run } from '../protocol/model.ts';
import { readTarget } from '../protocol/options.ts';
import type { Changes } from '../store/changes.ts';
import { readPage } from '../store/records.ts';
import { type RunSelection, selectRuns } from '../store/select.ts';
import { sendFailure } from '../transitions/deliveries.ts';
import { type Overrides, retryRun } from '../transitions/start.ts';
import type { RunWriter } from './writer.ts';

const DEFAULT_COUNT = 100;
const missing = () => notFound('workflow run in the dead-letter queue');
const identityOf = (run: Run) => ({ workflowRunId: run.name, workflowCreatedAt: run.created_at });

type Act<Result> = (changes: Changes, run: Run, sql: Sql) => Result | Promise<Result>;

const selectionOf = (context: ApiContext, project: Project, filter: RunFilter): RunSelection => ({
  ...visibleTo(context, project),
  filter,
  inDlq: true,
  limit: filter.count ?? filter.dlqIds?.length ?? DEFAULT_COUNT,
});

/** Acts on a page of the queue, newest first, so that the successors which fail meanwhile are not met again. */
async function actOnDeadRuns<Result>(
  context: ApiContext,
  writer: RunWriter,
  project: Project,
  filter: RunFilter,
  act: Act<Result>,
) {
  const selection = selectionOf(context, project, filter);
  const columns = `id, (data -> 'journalBytes')::int AS bytes`;
  const found = await selectRuns<{ id: string; bytes: number }>(
    context.store.db,
    { ...selection, limit: selection.limit + 1 },
    columns,
  );
  const page = found.slice(0, selection.limit);
  const writes = page.toReversed().map(({ id, bytes }) =>
    writer.write(project.id, {
      ids: [id],
      bytes,
      // It is looked at again under the lock, so that two callers cannot both take it.
      async apply(changes, sql): Promise<Result[]> {
        const run = await changes.byId(project.id, id);
        return run?.in_dlq ? [await act(changes, run, sql)] : [];
      },
    }),
  );
  const results = (await Promise.all(writes)).flat();
  return { results, cursor: found.length > page.length ? page.at(-1)!.id : undefined };
}

function readOverrides(headers: OptionHeaders): Overrides {
  const hasRetries = headers.peek('upstash-retries') !== undefined;
  const { retries, retryDelay, flow } = readTarget(headers, 'upstash-', '');
  headers.refuseRest();
  return { ...(hasRetries && { retries }), ...(retryDelay && { retryDelay }), ...(flow && { flow }) };
}

/** Resumes or restarts a page of the queue, and gives the new runs. `options` override those of the failed ones. */
export async function retryDeadRuns(
  context: ApiContext,
  writer: RunWriter,
  { project, provenance }: Creator<Project>,
  { filter, isResume, options }: { filter: RunFilter; isResume: boolean; options: OptionHeaders },
) {
  const overrides = readOverrides(options);
  await setUpQueues(context.store.db, project.id, queueSetupsOfFlows([overrides.flow]));
  const page = await actOnDeadRuns(context, writer, project, filter, (changes, run) =>
    retryRun(changes, run, isResume, overrides, provenance()),
  );
  if (filter.dlqIds && page.results.length === 0) throw missing();
  return page;
}

function rerunFailureFunction(changes: Changes, run: Run) {
  if (run.data.failure?.callback?.state !== 'CALLBACK_FAIL')
    throw conflict('Only a failure function that has failed can be run again');
  sendFailure(changes, run);
  return identityOf(run);
}

function cancelFailureFunction(changes: Changes, run: Run) {
  const { failure } = run.data;
  if (failure?.callback?.state !== 'CALLBACK_INPROGRESS') throw conflict('The failure function is not in progress');
  changes.cancel(run, failure.callback.delivery);
  failure.callback.state = 'CALLBACK_CANCELED';
  return identityOf(run);
}

export function deadRunRoutes(context: ApiContext, writer: RunWriter): Route[] {
  const filterOf = ({ param: id, query, bytes }: Call): RunFilter =>
    id ? { dlqIds: [id] } : readFilter(runDlqFilter, query, readJson(bytes));
  const actOn = <Result>(call: Call, act: Act<Result>) =>
    actOnDeadRuns(context, writer, call.project, filterOf(call), act);

  function only<Item>(items: Item[]): Item {
    if (items.length === 0) throw missing();
    return items[0]!;
  }

  async function list(call: Call) {
    const selection = selectionOf(context, call.project, filterOf(call));
    const page = await readPage(context.store, call.reserve, selection, (record) => viewDeadRun(record, call.scopes), [
      'headers',
      'start',
      'failure',
    ]);
    return respond(200, call.param ? only(page.items) : { messages: page.items, cursor: page.cursor });
  }

  async function remove(call: Call) {
    const { results, cursor } = await actOn(call, (_changes, run) => (run.in_dlq = false));
    if (call.param) only(results);
    return respond(200, { deleted: results.length, cursor });
  }

  const retry = (isResume: boolean) => async (call: Call) => {
    const { req, options = new OptionHeaders(req.headers, req.rawHeaders) } = call;
    const { results, cursor } = await retryDeadRuns(context, writer, call, {
      filter: filterOf(call),
      isResume,
      options,
    });
    const workflowRuns = results.map(identityOf);
    return respond(200, call.param ? workflowRuns[0] : { workflowRuns, cursor });
  };

  const withOne = (act: (changes: Changes, run: Run) => object) => async (call: Call) => {
    const { results } = await actOn(call, (changes, run, sql) =>
      writer.once(sql, call.idempotency, () => respond(200, act(changes, run))),
    );
    return only(results);
  };

  /** Each of these takes a filter, or an id at the end of its path. */
  const bulk: Route[] = [
    { method: 'GET', path: 'workflows/dlq', scope: 'read', showsContent: true, handle: list },
    { method: 'DELETE', path: 'workflows/dlq', scope: 'manage', handle: remove },
    { method: 'POST', path: 'workflows/dlq/resume', scope: 'manage', readsOptions: true, handle: retry(true) },
    { method: 'POST', path: 'workflows/dlq/restart', scope: 'manage', readsOptions: true, handle: retry(false) },
  ];

  return [
    // The SDK lists them through the route for messages.
    {
      method: 'GET',
      path: 'dlq',
      when: (req) => req.query.source === 'workflow',
      scope: 'read',
      showsContent: true,
      takes: 'query',
      handle: list,
    },
    ...bulk.flatMap((route): Route[] => [
      { ...route, takes: 'query' },
      { ...route, path: `${route.path}/:id` },
    ]),
    { method: 'POST', path: 'workflows/dlq/callback/:id', scope: 'manage', handle: withOne(rerunFailureFunction) },
    { method: 'DELETE', path: 'workflows/dlq/callback/:id', scope: 'manage', handle: withOne(cancelFailureFunction) },
  ];
}
