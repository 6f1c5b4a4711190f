// The call that erases something does the work itself, and leaves a row of `erasure`. A deliverer goes over it again a
// little later. That finishes what a crash has cut short, and removes what was still on its way when the call began.
import type { Sql } from '../db/sql.ts';

/** Longer than a call takes to commit, and than a deliverer takes to write what it has gathered in memory. */
const WAIT = `now() + interval '5 s'`;
/** Whoever works on an erasure renews this at each step. */
const LEASE = `now() + interval '15 s'`;

export interface PendingErasure {
  id: string;
  project_id: string;
  subject: Buffer | null;
  /** As text, which keeps its microseconds. */
  due_at: string;
}

/** Erasures without a subject share one row for each project. Asking again changes its time, but does not put it off. */
export async function eraseLater(sql: Sql, projectId: string, id = projectId, subject?: Buffer): Promise<void> {
  await sql.query(
    `INSERT INTO erasure VALUES ($1, $2, $3, ${WAIT}) ON CONFLICT (id) DO UPDATE SET due_at = erasure.due_at + interval '1 us'`,
    [id, projectId, subject],
  );
}

/** Keeps deliverers away while the call itself is still at work. */
export async function postponeErasure(sql: Sql, id: string): Promise<void> {
  await sql.query(`UPDATE erasure SET due_at = ${WAIT} WHERE id = $1`, [id]);
}

const RETURNING = 'RETURNING id, project_id, subject, due_at::text AS due_at';

// A time that is further ahead than any lease is from before the clock was set back.
const TAKE = `
  UPDATE erasure SET due_at = ${LEASE} WHERE id = (
    SELECT id FROM erasure WHERE due_at NOT BETWEEN now() AND ${LEASE} + interval '1 min' ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED
  ) ${RETURNING}`;

export const takeErasure = async (sql: Sql) => (await sql.query<PendingErasure>(TAKE))[0];

/** Undefined if it has been asked for again or taken over meanwhile. It will then be gone over from its start. */
export const renewErasure = async (sql: Sql, { id, due_at }: PendingErasure) =>
  (
    await sql.query<PendingErasure>(`UPDATE erasure SET due_at = ${LEASE} WHERE id = $1 AND due_at = $2 ${RETURNING}`, [
      id,
      due_at,
    ])
  )[0];

export async function endErasure(sql: Sql, { id, due_at }: PendingErasure): Promise<void> {
  await sql.query('DELETE FROM erasure WHERE id = $1 AND due_at = $2', [id, due_at]);
}
