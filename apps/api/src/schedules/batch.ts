import { KB } from '@sendwell/core/bytes';
import { ProblemList } from '@sendwell/core/problems';
import type { Schedule, ScheduleScope } from '@sendwell/core/schedules/model';
import type { ScheduleInput, ScheduleSummary } from '@sendwell/core/schedules/schemas';
import { viewScheduleSummary } from '@sendwell/core/schedules/views';
import type { Sql } from '@sendwell/store/db/sql';
import { lockAllKeys, lockSchedulesByKey } from '@sendwell/store/schedules/find';
import { assertWithinPlan, scheduleRow, writeSchedules } from '@sendwell/store/schedules/save';
import { type CallersTools, catalogueOnce, define } from './define.ts';

/** Stored templates may be large, so few are in memory at once. Other calls are served between the parts. */
const SCHEDULES_PER_PART = 50;

/** What to reserve for a batch: a view of each schedule, and the stored templates of one part, which are only read. */
export const bytesToSave = (drafts: ScheduleInput[]) =>
  drafts.length * KB + Math.min(drafts.filter(({ key }) => key).length, SCHEDULES_PER_PART) * 128 * KB;

/** Creates or replaces each schedule as a single call would. One 422 lists the problems of all of them. */
export async function saveBatch(
  sql: Sql,
  tools: CallersTools,
  scope: ScheduleScope,
  drafts: ScheduleInput[],
): Promise<ScheduleSummary[]> {
  if (drafts.some(({ key }) => key)) await lockAllKeys(sql, scope);
  const catalogue = catalogueOnce(sql, scope);
  const problems = new ProblemList();
  const saved: ScheduleSummary[] = [];
  let added = 0;

  for (let start = 0; start < drafts.length; start += SCHEDULES_PER_PART) {
    const part = drafts.slice(start, start + SCHEDULES_PER_PART);
    const stored = await lockSchedulesByKey(
      sql,
      scope,
      part.flatMap(({ key }) => key ?? []),
    );
    const rows: Schedule[] = [];
    for (const [offset, draft] of part.entries()) {
      const existing = stored.find(({ key }) => key === draft.key);
      try {
        rows.push(scheduleRow(tools, scope, await define(sql, tools, scope, catalogue, draft, existing), existing));
      } catch (error) {
        problems.addError(error, `schedules.${start + offset}`);
      }
    }
    await writeSchedules(sql, rows);
    saved.push(...rows.map(viewScheduleSummary));
    added += part.length - stored.length;
  }

  problems.throwIfAny();
  await assertWithinPlan(sql, scope.project_id, added);
  return saved;
}
