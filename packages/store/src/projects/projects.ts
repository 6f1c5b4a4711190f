import { newId } from '@sendwell/core/ids';
import type { Project } from '@sendwell/core/projects/project';
import type { PlanInput } from '@sendwell/core/projects/schemas';
import type { Orm } from '../db/prisma.ts';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';

export interface ProjectRow {
  id: string;
  name: string;
  monthly_requests: bigint | number | null;
  max_schedules: number | null;
  max_unfinished: number | null;
  calls_per_second: number | null;
  history_retention_days: number | null;
  created_at: Date;
}

/** History is as long as the plan says, but never longer than the data is kept. */
export const toProject = (row: ProjectRow, retentionDays: number): Project => ({
  id: row.id,
  name: row.name,
  plan: {
    monthly_requests: row.monthly_requests === null ? null : Number(row.monthly_requests),
    max_schedules: row.max_schedules,
    max_unfinished: row.max_unfinished,
    calls_per_second: row.calls_per_second,
    history_retention_days: Math.min(row.history_retention_days ?? retentionDays, retentionDays),
  },
  created_at: row.created_at,
});

export async function insertProject(
  sql: Sql,
  { keyring, clock, newSecrets }: Store,
  { name, plan, isDefault = false }: { name: string; plan?: PlanInput | null; isDefault?: boolean },
) {
  const id = newId('prj', clock.now());
  const secrets = keyring.sealText(JSON.stringify(newSecrets()), id);
  const [row] = await sql.query<ProjectRow>(
    `INSERT INTO project (id, name, is_default, secrets, monthly_requests, max_schedules, history_retention_days,
       calls_per_second, max_unfinished)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *`,
    [
      id,
      name,
      isDefault,
      secrets,
      plan?.monthly_requests,
      plan?.max_schedules,
      plan?.history_retention_days,
      plan?.calls_per_second,
      plan?.max_unfinished,
    ],
  );
  return row!;
}

export const findProject = (prisma: Orm, id: string): Promise<ProjectRow | null> =>
  prisma.project.findFirst({ where: { id, deleted_at: null } });

export const listProjects = (prisma: Orm, cursor: string | undefined, take: number): Promise<ProjectRow[]> =>
  prisma.project.findMany({ where: { deleted_at: null, id: { lt: cursor } }, orderBy: { id: 'desc' }, take });

/** A field that is undefined is kept. Returns undefined if there is no such project. */
export async function updateProject(
  prisma: Orm,
  id: string,
  data: PlanInput & { name?: string },
): Promise<ProjectRow | undefined> {
  // What is accepted without a plan is missing from the estimate of unfinished work, so a new limit starts with a count.
  if (data.max_unfinished != null)
    await prisma.usage.updateMany({ where: { project_id: id, part: 0 }, data: { max_unfinished: null } });
  return (await prisma.project.updateManyAndReturn({ where: { id, deleted_at: null }, data }))[0];
}

export async function markProjectDeleted(prisma: Orm, id: string, now: number): Promise<boolean> {
  const data = { deleted_at: new Date(now), is_default: false };
  return (await prisma.project.updateMany({ where: { id, deleted_at: null }, data })).count > 0;
}
