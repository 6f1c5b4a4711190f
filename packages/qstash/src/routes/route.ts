import type { IncomingMessage } from 'node:http';
import type { ApiError } from '@sendwell/core/errors';
import type { RequiredScope } from '@sendwell/core/projects/scopes';
import type { ProvenanceOf } from '@sendwell/http/accept/provenance';
import type { Caller } from '@sendwell/http/auth/caller';
import type { Reserve } from '@sendwell/http/reserve';
import type { ApiResponse, Idempotency } from '@sendwell/store/db/idempotency';
import type { Request } from 'express';
import type { Publish } from '../protocol/message.ts';
import { OptionHeaders } from '../protocol/option-headers.ts';

export interface Call extends Caller {
  /** The path's parameter, percent-decoded, if it has one. Otherwise it is empty, like the next two. */
  param: string;
  /** The query string, if the route takes one. */
  query: string;
  /** The destination as it stands in the raw URL, its query included, if the route takes one. */
  destination: string;
  bytes: Buffer;
  reserve: Reserve;
  provenance: ProvenanceOf;
  req: IncomingMessage;
  /** The refusal of the plan's calls a second, on a route that `takesResults`. */
  overLimit?: ApiError;
  /** Only a call from the console has one. */
  idempotency?: Idempotency;
  /** The console gives options in its body, and they stand in for the request's headers. */
  options?: OptionHeaders;
}

/** A list that the protocol does not page comes item by item, since it may not fit in memory. */
export type Reply = ApiResponse | AsyncIterable<object>;

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** The path after `/v2/`, as express spells it. */
  path: string;
  /** Which of the calls to that path it takes. The others go on to the next route. */
  when?(req: Request): boolean;
  /** What a key needs in order to call it. */
  scope: RequiredScope;
  /** For the audit: it shows a run's payload or results to the keys that may see them. */
  showsContent?: true;
  /** A step's result may come through it. A refusal would run that step again, so the handler throws `overLimit` itself. */
  takesResults?: true;
  /** What may follow the path. */
  takes?: 'query' | 'destination';
  /** Whether it reads `Upstash-*` headers, as every route with a destination does. Other routes refuse them. */
  readsOptions?: true;
  /** Default 1 MiB. */
  maxBytes?(req: IncomingMessage): number;
  handle(call: Call): Promise<Reply>;
}

/** The path's parameters in their order. Express gives a wildcard as a list of segments. */
export const paramsOf = (req: Request) => Object.values(req.params).map((part) => [part].flat().join('/'));

export const publishOf = ({ destination, req, bytes }: Call, queueName?: string): Publish => ({
  destination,
  queueName,
  headers: new OptionHeaders(req.headers, req.rawHeaders),
  body: bytes,
  callerIp: req.socket.remoteAddress,
});
