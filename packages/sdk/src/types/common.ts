/** A `Date`, or RFC 3339 text with an offset. Answers always hold text. */
export type Time = Date | string;

/** Seconds, or text such as `500ms`, `90s`, `1h30m` or `7d`. */
export type Duration = number | string;

export type Method = 'GET' | 'HEAD' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** The wait after attempt n is `min(max_ms, initial_ms * 4^(n-1))`, times a random 0.5 to 1. */
export interface Backoff {
  initial_ms?: number | null;
  max_ms?: number | null;
}

export interface Paging {
  /** The size of a page, at most 200. It does not end a `for await`. */
  limit?: number;
  /** The `next_cursor` of an earlier page. */
  cursor?: string | null;
}

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

export interface Deleted {
  id: string;
  deleted: true;
}
