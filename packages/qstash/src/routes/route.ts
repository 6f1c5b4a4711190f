import type { IncomingMessage } from 'node:http';
import type { Caller } from '@sendwell/api/auth/caller';
import type { RequiredScope } from '@sendwell/core/projects/scopes';
import type { ApiResponse } from '@sendwell/store/idempotency';

export interface Call extends Caller {
  /** What the pattern's groups took, percent-decoded. */
  params: [string, string];
  /** The query string, if the route takes one. */
  query: string;
  /** The destination as it stands in the raw URL, its query included, if the route takes one. */
  destination: string;
  bytes: Buffer;
  req: IncomingMessage;
}

/** A list that the protocol does not page comes item by item, since it may not fit in memory. */
export type Reply = ApiResponse | AsyncIterable<object>;

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** A pattern for the raw path after `/v2/`. */
  path: string;
  /** What a key needs in order to call it. */
  scope: RequiredScope;
  /** What may follow the path. Only a route with a destination takes option headers. */
  takes?: 'query' | 'destination';
  maxBytes?: number;
  handle(call: Call): Promise<Reply>;
}

/** One segment of a path. */
export const NAME = '([^/?]+)';
