// A chain is the jobs that share an original_request_id. Adding to one and cancelling one both take the project's dedupe
// lock. An enqueue takes that lock before any row, so a separate lock for chains could deadlock with it.
import { conflict, overPlan } from '@sendwell/core/errors';
import { MAX_CHAIN_JOBS } from '@sendwell/core/jobs/schemas';
import { abortIfAny } from '../db/optimistic.ts';
import type { Query, Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import type { Accepted } from '../deliveries/accept.ts';
import { cancelDeliveries } from '../deliveries/cancel.ts';
import { lockDedupeKeys } from '../deliveries/key-holders.ts';

const chainSize = (id: string) =>
  `(SELECT count(*)::int FROM record WHERE project_id = $1 AND original_request_id = ${id})`;
const CHAINS = 'unnest($2::text[], $3::int[]) AS chain(id, added)';

// Not prepared: a plan made while the table was small would scan it once it is large.
const PROBLEMS = `
  SELECT NULL::int AS size, 0 AS added FROM unnest($4::text[]) AS parent(id)
  WHERE (SELECT details ? 'chain_cancelled' FROM record WHERE id = parent.id)
  UNION ALL
  SELECT * FROM (SELECT ${chainSize('chain.id')} AS size, added FROM ${CHAINS} OFFSET 0) AS sized WHERE size + added > ${MAX_CHAIN_JOBS}`;

const chainFull = (used: number, requested: number) =>
  overPlan(`A chain holds at most ${MAX_CHAIN_JOBS} jobs`, {
    resource: 'chain_jobs',
    used,
    limit: MAX_CHAIN_JOBS,
    requested,
    resets_at: null,
  });

/** The `check` of one project's enqueues: no chain outgrows its limit, and no job of a cancelled chain has a child. */
export async function checkChains(sql: Sql, accepted: Accepted[]): Promise<Query[]> {
  const projectId = accepted[0]!.delivery.project_id;
  const parents = new Set(accepted.flatMap(({ delivery }) => delivery.parent_job_id ?? []));
  const growth = new Map<string, number>();
  for (const { delivery, hit } of accepted) {
    const chain = delivery.original_request_id!;
    if (!hit) growth.set(chain, (growth.get(chain) ?? 0) + 1);
  }
  const values = [projectId, [...growth.keys()], [...growth.values()], [...parents]];
  const [problem] = await sql.query<{ size: number | null; added: number }>(PROBLEMS, values);
  if (problem?.size === null) throw conflict("The parent job's chain has been cancelled");
  if (problem) throw chainFull(problem.size, problem.added);
  return [lockDedupeKeys(projectId), [abortIfAny(PROBLEMS), values]];
}

const MEMBERS = `
  SELECT id FROM record WHERE project_id = $1 AND original_request_id = $2 AND NOT details ? 'chain_cancelled'`;

const MARK = `UPDATE record SET details = details || '{"chain_cancelled": true}' WHERE id = ANY ($1)`;

/** Cancels a chain's waiting jobs, keeps its running ones from retrying, and bars children. Call it in a transaction. */
export async function cancelChain(sql: Sql, store: Store, projectId: string, originalRequestId: string) {
  await sql.query(...lockDedupeKeys(projectId));
  const ids = (await sql.query<{ id: string }>(MEMBERS, [projectId, originalRequestId])).map((row) => row.id);
  const cancelled = await cancelDeliveries(sql, store, {
    projectId,
    ids,
    reason: 'cancelled-by-chain',
    running: 'mark',
  });
  await sql.query(MARK, [ids]);
  return cancelled;
}
