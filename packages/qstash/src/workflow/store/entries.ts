import { MIB } from '@sendwell/core/bytes';
import type { Keyring } from '@sendwell/core/keyring';
import { Blobs } from '@sendwell/store/db/blobs';
import { fromMs, Parameters, prepared, type Query, type Sql, toMs } from '@sendwell/store/db/sql';
import type { Entry, Role, RunRef } from '../protocol/model.ts';

export interface EntryRef {
  run: RunRef;
  position: number;
}

export type NewEntry = Entry & EntryRef;

const INSERT = prepared(
  'insert-entries',
  `INSERT INTO workflow_entry (project_id, run_id, position, role, step, message_id, created_at, body)
   SELECT project_id, run_id, position, role, step, message_id, ${fromMs('created_at')}, substring($2::bytea FROM start FOR length)
   FROM json_to_recordset($1) AS entry(
     project_id text, run_id text, position int, role text, step int, message_id text, created_at float8, start int, length int)`,
);

export function insertEntries(keyring: Keyring, entries: NewEntry[]): Query {
  const blobs = new Blobs();
  const rows = entries.map(({ run: { project_id, id }, body, ...entry }) => {
    const sealed = keyring.seal(body, project_id);
    return { ...entry, project_id, run_id: id, start: blobs.add(sealed), length: sealed.length };
  });
  return [INSERT, [JSON.stringify(rows), blobs.joined()]];
}

export const deleteEntry = ({ run, position }: EntryRef): Query => [
  'DELETE FROM workflow_entry WHERE project_id = $1 AND run_id = $2 AND position = $3',
  [run.project_id, run.id, position],
];

export interface Copy {
  from: RunRef;
  to: RunRef;
  /** The first position that is left out. */
  end: number;
  /** New message ids by position. The SDK finds its place in a fetched journal by the id of the delivery. */
  messageIds: Record<number, string>;
}

const COPY = `
  INSERT INTO workflow_entry (project_id, run_id, position, role, step, message_id, created_at, body)
  SELECT project_id, $3, position, role, step, coalesce($5::jsonb ->> position::text, message_id), created_at, body
  FROM workflow_entry WHERE project_id = $1 AND run_id = $2 AND position < $4 AND role <> 'failure'`;

export const copyEntries = ({ from, to, end, messageIds }: Copy): Query => [
  COPY,
  [from.project_id, from.id, to.id, end, JSON.stringify(messageIds)],
];

export interface EntryFilter {
  positions?: number[];
  roles?: readonly Role[];
  step?: number;
}

export const matches = (entry: Entry, { positions, roles, step = entry.step }: EntryFilter) =>
  entry.step === step && (positions?.includes(entry.position) ?? true) && (roles?.includes(entry.role) ?? true);

function conditionsOf(run: RunRef, { positions, roles, step }: EntryFilter, parameters: Parameters): string {
  const conditions = [
    `project_id = ${parameters.add(run.project_id)} AND run_id = ${parameters.add(run.id)}`,
    positions && `position = ANY (${parameters.add(positions)})`,
    roles && `role = ANY (${parameters.add(roles)})`,
    step !== undefined && `step = ${parameters.add(step)}`,
  ];
  return conditions.filter(Boolean).join(' AND ');
}

export const PIECE_BYTES = MIB;

/** Neighbouring entries that are read together. All but the last of them fit in `PIECE_BYTES`. */
export interface Piece {
  first: number;
  last: number;
  count: number;
  bytes: number;
  /** The size of the run's headers, if they are among them. */
  header_bytes: number | null;
}

/** Measures a run's entries without reading them. */
export function entryPieces(sql: Sql, run: RunRef, filter: EntryFilter): Promise<Piece[]> {
  const parameters = new Parameters();
  return sql.query<Piece>(
    `SELECT min(position) AS first, max(position) AS last, count(*), sum(bytes) AS bytes,
       min(bytes) FILTER (WHERE role = 'headers') AS header_bytes
     FROM (
       SELECT position, role, octet_length(body) AS bytes, sum(octet_length(body)) OVER (ORDER BY position) AS total
       FROM workflow_entry WHERE ${conditionsOf(run, filter, parameters)}
     ) AS entry GROUP BY (total - bytes) / ${PIECE_BYTES} ORDER BY first`,
    parameters.values,
  );
}

/** A run's entries in order, opened. */
export async function readEntries(
  sql: Sql,
  keyring: Keyring,
  run: RunRef,
  filter: EntryFilter,
  piece?: Piece,
): Promise<Entry[]> {
  const parameters = new Parameters();
  const within = piece ? `AND position BETWEEN ${parameters.add(piece.first)} AND ${parameters.add(piece.last)}` : '';
  const rows = await sql.query<Entry>(
    `SELECT position, role, step, message_id, round(${toMs('created_at')}) AS created_at, body FROM workflow_entry
     WHERE ${conditionsOf(run, filter, parameters)} ${within} ORDER BY position`,
    parameters.values,
  );
  return rows.map((row) => ({ ...row, body: keyring.open(row.body, run.project_id) }));
}
