import { notFound } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { z } from 'zod';
import { once, readFilter } from '../../protocol/filters.ts';
import type { Call, Route } from '../../routes/route.ts';
import { visibleTo } from '../../routes/visible.ts';
import { runCancelFilter, runLogFilter } from '../protocol/filters.ts';
import { viewRunLog } from '../protocol/log.ts';
import { MAX_STEP_BYTES } from '../protocol/model.ts';
import { readPage } from '../store/records.ts';
import { selectRuns } from '../store/select.ts';
import { cancelRun, finishRun } from '../transitions/progress.ts';
import { RUNS_PER_WRITE, type RunWriter } from './writer.ts';

const RUNS_PER_LOG_PAGE = 10;

const endQuery = z.strictObject({ cancel: once(field.word(['true', 'false'])) });

/** Returns how many of them were still running. */
export const cancelRuns = (writer: RunWriter, projectId: string, ids: string[]) =>
  writer.write(projectId, {
    ids,
    async apply(changes) {
      let cancelled = 0;
      for (const id of ids) {
        const run = await changes.byId(projectId, id);
        if (run && (await cancelRun(changes, run))) cancelled++;
      }
      return cancelled;
    },
  });

export function runRoutes(context: ApiContext, writer: RunWriter): Route[] {
  const { store } = context;

  /** The SDK says so with its result when the function has returned. It may say so twice. */
  async function end({ project, param: name, query, bytes, overLimit }: Call) {
    const isFinished = readFilter(endQuery, query, {}).cancel === 'false';
    if (overLimit && !isFinished) throw overLimit;
    const exists = await writer.write(project.id, {
      names: [name],
      bytes: bytes.length,
      onlyChanges: true,
      async apply(changes) {
        const run = await (isFinished ? changes.bySubmittedName(project.id, name) : changes.byName(project.id, name));
        if (run) await (isFinished ? finishRun(changes, run, bytes) : cancelRun(changes, run));
        return run !== undefined;
      },
    });
    if (!exists) throw notFound('workflow run');
    return respond(200, {});
  }

  /** Pages go newest first, so that runs which start meanwhile are spared. Within a page, parents go before children. */
  async function cancelMatching({ project, query, bytes }: Call) {
    const { count = Infinity, ...given } = readFilter(runCancelFilter, query, readJson(bytes));
    const selection = { ...visibleTo(context, project), byUrlPrefix: given.workflowUrlExactMatch !== 'true' };
    let [cancelled, cursor] = [0, given.cursor];
    while (cancelled < count) {
      const filter = { ...given, cursor, state: ['running' as const] };
      const limit = Math.min(RUNS_PER_WRITE, count - cancelled);
      const ids = (await selectRuns<{ id: string }>(store.db, { ...selection, filter, limit }, 'id')).map(
        (run) => run.id,
      );
      if (ids.length === 0) break;
      cursor = ids.at(-1);
      cancelled += await cancelRuns(writer, project.id, ids.reverse());
    }
    return respond(200, { cancelled });
  }

  async function readLogs({ project, scopes, query, reserve }: Call) {
    const filter = readFilter(runLogFilter, query, {});
    const selection = { ...visibleTo(context, project), filter, limit: filter.count ?? RUNS_PER_LOG_PAGE };
    const { items, cursor } = await readPage(store, reserve, selection, (record) => viewRunLog(record, scopes));
    return respond(200, { runs: items, cursor });
  }

  return [
    {
      method: 'DELETE',
      path: 'workflows/runs/*name',
      scope: 'send',
      takesResults: true,
      takes: 'query',
      maxBytes: () => MAX_STEP_BYTES,
      handle: end,
    },
    { method: 'DELETE', path: 'workflows/runs', scope: 'manage', takes: 'query', handle: cancelMatching },
    { method: 'GET', path: 'workflows/events', scope: 'read', showsContent: true, takes: 'query', handle: readLogs },
    { method: 'GET', path: 'workflows/logs', scope: 'read', showsContent: true, takes: 'query', handle: readLogs },
  ];
}
