import { z } from 'zod';
import { integerText } from './fields.ts';
import { isId } from './ids.ts';

export const MAX_PAGE_ITEMS = 200;
export const pageLimit = integerText(1, MAX_PAGE_ITEMS).default(50);
export const BAD_CURSOR = 'Must be the next_cursor of an earlier page';

/** The paging parameters of a list of things whose ids have this prefix. */
export const paging = (idPrefix: string) => ({
  limit: pageLimit,
  cursor: z
    .string()
    .refine((cursor) => isId(idPrefix, cursor), BAD_CURSOR)
    .optional(),
});

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next_cursor: z.string().nullable() });

/** Makes a page of rows that were read with `limit + 1`. */
export function toPage<Row, Item>(
  rows: Row[],
  limit: number,
  view: (row: Row) => Item,
  cursorOf: (row: Row) => string,
) {
  return {
    items: rows.slice(0, limit).map(view),
    next_cursor: rows.length > limit ? cursorOf(rows[limit - 1]!) : null,
  };
}

/** The same, where a row's id is its cursor. */
export const toPageById = <Row extends { id: string }, Item>(rows: Row[], limit: number, view: (row: Row) => Item) =>
  toPage(rows, limit, view, (row) => row.id);
