import { groupOf, type LaneWakeup, mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { fromMs, prepared, type Queries, queryAll, type Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import type { LimitedFetch, LimitedResult } from './fetch-limited.ts';
import { lockLimits, releaseHeads } from './groups.ts';
import { insertDeliveries } from './insert.ts';
import { headsOfFullQueues } from './lane-heads.ts';
import { raiseAlerts } from './raise-alerts.ts';
import { saveResponses } from './responses.ts';
import { passedFence, type Result, writeResults, type WriteSummary } from './write-results.ts';

const PAUSE_LANES = prepared(
  'pause-lanes',
  `INSERT INTO lane_pause
   SELECT project_id, queue, origin, ${fromMs('max(until)')}, ${fromMs('max(since)')}
   FROM json_to_recordset($1) AS pause(project_id text, queue text, origin text, until float8, since float8) GROUP BY 1, 2, 3
   ON CONFLICT (project_id, queue, origin) DO UPDATE SET until = greatest(lane_pause.until, excluded.until),
     since = greatest(lane_pause.since, excluded.since)`,
);

/** What follows when limited claims end: each group passes to its next head, and each vacancy to the lanes that wait. */
function handOver(results: Result[], next: LimitedFetch | undefined): Queries {
  const pauses = results.flatMap(({ claim: { project_id, queue, origin }, settlement, pauseLaneUntil: until }) =>
    until === undefined ? [] : { project_id, queue, origin, until, since: settlement.attempt?.finished_at },
  );
  const groups = results.flatMap(({ claim, current }) =>
    current.group_key === null ? [] : groupOf(claim, current.group_key),
  );
  return {
    pause: pauses.length > 0 ? [PAUSE_LANES, [JSON.stringify(pauses)]] : undefined,
    released: groups.length > 0 ? releaseHeads(groups) : undefined,
    claimed: next?.query,
    waiting: headsOfFullQueues(results.map(({ claim }) => claim)),
  };
}

const isPlain = ({ followUps, consequence, response, incident }: Result) =>
  followUps.length === 0 && !consequence && !response && !incident;

/** Whether a fetch may share the write of these results. It must not come before follow-ups, which may have to go first. */
export const allowsNextFetch = (results: Result[]) =>
  results[0]!.current.is_limited === true && results[0]!.settlement.due_at === undefined && results.every(isPlain);

export interface Completed {
  written: boolean[];
  wakeups: Wakeups;
  fetched?: LimitedResult;
}

interface Rows {
  summary: WriteSummary[];
  released?: LaneWakeup[];
  claimed?: unknown[];
  waiting?: LaneWakeup[];
}

/** Results with the same answer can be completed together. */
export const batchOf = ({ current, settlement, consequence }: Result) =>
  `${current.is_limited ? 'limited' : 'unlimited'} ${settlement.due_at === undefined ? 'finish' : 'requeue'} ${consequence?.handler.name}`;

async function withoutIdleConsequences(sql: Sql, results: Result[]): Promise<Result[]> {
  const matters = await results[0]!.consequence?.handler.matters(
    sql,
    results.map(({ consequence }) => consequence!.item),
  );
  return matters
    ? results.map((each, index) => (matters[index] ? each : { ...each, consequence: undefined }))
    : results;
}

/**
 * Commits the results with their attempts, their follow-ups and the hand-over of their groups, and tells which passed
 * the fence. With no follow-ups, consequences, responses or incidents it takes one round trip.
 *
 * `next` is made after the hand-over, in the same transaction. It may be only for the results' own projects, whose locks
 * are held.
 */
export async function complete(
  { db, keyring }: Pick<Store, 'db' | 'keyring'>,
  deliverer: string,
  given: Result[],
  next?: LimitedFetch,
): Promise<Completed> {
  const results = await withoutIdleConsequences(db, given);
  const { is_limited } = results[0]!.current;
  const handler = results.find((result) => result.consequence)?.consequence?.handler;
  const projectIds = results.map(({ claim }) => claim.project_id);
  const write = writeResults(keyring, deliverer, results);
  const queries: Queries = {
    lockState: handler?.lock(projectIds),
    lockLimits: is_limited ? lockLimits(projectIds) : undefined,
    summary: write,
    ...(is_limited && handOver(results, next)),
  };

  function read({ summary, released = [], claimed = [], waiting = [] }: Rows): Completed {
    const fetched = next?.read(claimed);
    const taken = new Set<string | undefined>(fetched?.lanes.flatMap(({ claims }) => claims.map(({ id }) => id)));
    const lanes = [...released, ...waiting].filter(({ id }) => !taken.has(id));
    return { written: passedFence(summary[0]!, results), wakeups: { lanes }, fetched };
  }

  if (results.every(isPlain))
    return read(is_limited ? await db.pipeline<Rows>(queries) : { summary: await db.query(...write) });
  return db.transaction(async (sql) => {
    const { written, wakeups } = read(await queryAll<Rows>(sql, queries));
    const passed = results.filter((_, index) => written[index]);
    await saveResponses(
      sql,
      passed.flatMap(({ claim: { id }, response: sealed }) => (sealed ? { id, sealed } : [])),
    );
    await raiseAlerts(
      sql,
      passed.flatMap(({ incident }) => incident ?? []),
    );
    const items = passed.flatMap(({ consequence }) => (consequence ? [consequence.item] : []));
    const caused = (await handler?.apply(sql, items)) ?? {};
    const followUps = passed.flatMap((result) => result.followUps);
    return { written, wakeups: mergeWakeups([wakeups, caused, await insertDeliveries(sql, followUps)]) };
  });
}
