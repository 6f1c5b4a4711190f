import type { IncomingMessage } from 'node:http';
import type { Project } from '@sendwell/core/projects/project';
import type { RequiredScope } from '@sendwell/core/projects/scopes';
import type { ApiResponse, Idempotency } from '@sendwell/store/db/idempotency';
import type { z } from 'zod';
import type { ProvenanceOf } from './accept/provenance.ts';
import type { Caller } from './auth/caller.ts';
import type { Reserve } from './reserve.ts';

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

/** One call to a route, with its input read and valid. */
export interface Call<Owner, Query = undefined, Body = undefined> extends Caller<Owner> {
  /** The `:name` parts of the path, decoded and storable. */
  params: Record<string, string> & { id: string };
  query: Query;
  body: Body;
  bytes: Buffer;
  reserve: Reserve;
  /** Present when the route is `idempotent` and the caller sent a key. The handler must store its answer under it. */
  idempotency: Idempotency | undefined;
  requestId: string;
  provenance: ProvenanceOf;
  req: IncomingMessage;
}

/** A route of /v1. The same schemas check its input and describe it in the OpenAPI document. */
export interface Route<Owner = Project, Query = z.ZodType | undefined, Body = z.ZodType | undefined> {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** Under /v1, such as `/requests/:id`. A last part `*name` takes the rest of the path, which is not decoded. */
  path: string;
  operationId: string;
  /** What a key needs in order to call it. The admin's routes have none. */
  scope?: RequiredScope;
  /** For the audit: the handler shows payloads to the keys that may see them. */
  showsContent?: true | ((query: unknown) => boolean);
  summary: string;
  /** Without it, any query parameter is refused. */
  query?: Query;
  /** Further query parameters, which the handler checks itself. */
  filters?: z.ZodObject;
  /** Without it, a body must be empty or `{}`, unless `raw` is set. */
  body?: Body;
  /** The body and the query are not ours to read. Gives the schema of the headers that are. */
  raw?: z.ZodObject;
  /** Default 64 KB. */
  maxBytes?: number;
  idempotent?: boolean;
  /** It replaces what has the same key or name, unless `createsOnly` says that the call forbids this. */
  upserts?: boolean;
  /** The schema of `data` for each 2xx status. */
  responses: Record<number, z.ZodType>;
  /** Fields that the response's schema does not name are removed, also from the response to a repeat. */
  isClosed?: boolean;
  handle(call: Call<Owner, Parsed<Query>, Parsed<Body>>): Promise<ApiResponse>;
}

export type AdminRoute = Route<undefined>;

const definer =
  <Owner, Declared>() =>
  <Query extends z.ZodType | undefined = undefined, Body extends z.ZodType | undefined = undefined>(
    definition: Route<Owner, Query, Body> & Declared,
  ) =>
    definition as Route<Owner>;

export const route = definer<Project, { scope: RequiredScope }>();
export const adminRoute = definer<undefined, { scope?: never }>();
