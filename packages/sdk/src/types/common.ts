// The files of this folder give names to the generated types. They spell out only what the SDK adds to the API.
import type * as api from '../generated/api.ts';
import type { Field } from './derive.ts';

/** A `Date`, or RFC 3339 text with an offset. Responses always hold text. */
export type Time = Field<api.CreateRequestBody, 'scheduled_at'>;

/** Seconds, or text such as `500ms`, `90s`, `1h30m` or `7d`. */
export type Duration = Field<api.CreateRequestBody, 'delay'>;

export type Method = Field<api.CreateRequestBody, 'method'>;
export type Backoff = Field<api.CreateRequestBody, 'backoff'>;
export type Deleted = api.DeleteScheduleResponse;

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
