import { respond } from '@sendwell/http/envelope';

/** The most that one bulk action covers. */
export const MAX_COUNTED = 10_000;

/** What a bulk action will cover. Give it one row more than `MAX_COUNTED`, if there is one. */
export const respondWithIds = (rows: { id: string }[]) =>
  respond(200, { ids: rows.slice(0, MAX_COUNTED).map(({ id }) => id), has_more: rows.length > MAX_COUNTED });
