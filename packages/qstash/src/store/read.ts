import { MIB } from '@sendwell/core/bytes';
import { openPayload } from '@sendwell/core/delivery/payload';
import type { Reserve } from '@sendwell/http/reserve';
import type { Store } from '@sendwell/store/db/store';
import { DELIVERY_COLUMNS } from '@sendwell/store/deliveries/columns';
import { openExcerpt } from '@sendwell/store/engine/excerpts';
import type { OpenedMessage } from '../protocol/objects.ts';
import { type Selection, selectMessages } from './select.ts';

/** A page shows bodies, so it ends early when they are large. */
export const PAGE_BYTES = 8 * MIB;

const READ = `
  SELECT ${DELIVERY_COLUMNS}, metadata->'labels' AS labels, payload,
    (SELECT excerpt FROM attempt WHERE delivery_id = id AND sequence = attempts_recorded) AS last_excerpt
  FROM delivery WHERE id = ANY ($1)`;

/** A page of messages with their payloads opened, and whether more match. */
export async function readMessages({ db, keyring }: Store, reserve: Reserve, selection: Selection) {
  const found = await selectMessages(db, { ...selection, limit: selection.limit + 1 });
  let bytes = 0;
  const page = found.slice(0, selection.limit).filter((each) => (bytes += each.bytes) <= PAGE_BYTES);
  const ids = page.map((each) => each.id);
  await reserve(page.reduce((sum, each) => sum + each.bytes, 0));
  const rows = await db.query<
    Omit<OpenedMessage, 'payload' | 'last_excerpt'> & { payload: Buffer; last_excerpt: Buffer | null }
  >(`${READ} ORDER BY id ${selection.oldestFirst ? 'ASC' : 'DESC'}`, [ids]);
  return {
    messages: rows.map((row): OpenedMessage => ({
      ...row,
      payload: openPayload(keyring, row.project_id, row.payload),
      last_excerpt: openExcerpt(keyring, row.id, row.last_excerpt),
    })),
    /** The id to go on after, if more match. */
    cursor: found.length > ids.length ? ids.at(-1) : undefined,
  };
}
