import { notFound } from '@sendwell/core/errors';
import type { Reserve } from '@sendwell/http/reserve';
import { prepared, type Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { readPayload } from '../../rules/events/stored.ts';

export interface EventRef {
  project_id: string;
  id: string;
}

const ofEvents = (columns: string) => `
  SELECT given.id, found.* FROM json_to_recordset($1) AS given(project_id text, id text), LATERAL (
    SELECT ${columns} FROM event WHERE project_id = given.project_id AND id = given.id LIMIT 1
  ) AS found`;

const PAYLOADS = prepared('event-payloads', ofEvents('payload'));
const SIZES = prepared('event-sizes', ofEvents('octet_length(payload) AS bytes'));

/** The sealed bodies of these events, by their ids. */
export async function readEventPayloads(sql: Sql, events: EventRef[]): Promise<Map<string, Buffer>> {
  const rows = await sql.query<{ id: string; payload: Buffer }>(PAYLOADS, [JSON.stringify(events)]);
  return new Map(rows.map((row) => [row.id, row.payload]));
}

export async function readEventSizes(sql: Sql, events: EventRef[]): Promise<Map<string, number>> {
  const rows = events.length > 0 ? await sql.query<{ id: string; bytes: number }>(SIZES, [JSON.stringify(events)]) : [];
  return new Map(rows.map((row) => [row.id, row.bytes]));
}

/** `reserve` is told how much is about to be read. */
export async function readEventBody({ db, keyring }: Store, event: EventRef, reserve: Reserve) {
  await reserve((await readEventSizes(db, [event])).get(event.id) ?? 0);
  const sealed = (await readEventPayloads(db, [event])).get(event.id);
  if (!sealed) throw notFound('event');
  return readPayload(keyring.open(sealed, event.project_id));
}
