import { z } from 'zod';
import { isStorable } from './fields.ts';
import { BAD_CURSOR, pageLimit } from './paging.ts';

/** A position in a list of things that have names and no ids. `rank` sorts before the name, and may be left at 0. */
export interface NameCursor {
  rank: number;
  name: string;
}

export const writeCursor = ({ rank, name }: NameCursor) => Buffer.from(`${rank} ${name}`).toString('base64url');

const cursor = z.string().transform((text, context): NameCursor => {
  const [, rank, name] = /^(\d{1,16}) (.+)$/s.exec(Buffer.from(text, 'base64url').toString()) ?? [];
  if (name && isStorable(name)) return { rank: Number(rank), name };
  context.addIssue(BAD_CURSOR);
  return z.NEVER;
});

export const namePaging = z.strictObject({ limit: pageLimit, cursor: cursor.optional() });
