// The one place that writes the audit list. Handlers know nothing of it, so a new route is listed without any work.
import { hash } from 'node:crypto';
import { ApiError, describeError, ERROR_STATUS, PartlyDone } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import { AUDIT_PREFIX, type AuditDetails, type AuditEntry } from '@sendwell/core/projects/audit';
import type { Project } from '@sendwell/core/projects/project';
import { allows, CONTENT_SCOPES, type RequiredScope, type Scope } from '@sendwell/core/projects/scopes';
import { iso, MINUTE } from '@sendwell/core/time';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import { deleteAuditEntry, saveAuditEntry } from '@sendwell/store/projects/audit';
import { LRUCache } from 'lru-cache';
import type { Caller } from './auth/caller.ts';
import type { ApiContext } from './context.ts';

/** A longer name cannot belong to anything, and would not fit in an index. */
const MAX_RESOURCE_LENGTH = 512;

export interface AuditedCall extends AuditedRoute {
  caller: Caller<Project | undefined>;
  action: string;
  /** Without its query, and without a destination that follows it. */
  path: string;
  /** What the path names. Without it, the id in the response or the input is taken. */
  resourceId: string | undefined;
  /** The project of a caller who has none: the one that an admin route names. */
  projectId?: string;
  /** The parsed body. */
  input: unknown;
  requestId: string;
}

/** The fields of inputs and responses that an entry takes. */
type Known = Pick<AuditDetails, 'filter' | 'count' | 'scopes'> & {
  id?: string;
  dry_run?: boolean;
  resent?: number;
  items?: unknown[];
  original_request_id?: string;
  // QStash's names for an id and a count.
  scheduleId?: string;
  queueName?: string;
  cancelled?: number;
  deleted?: number | boolean;
  responses?: unknown[];
};

const ids = new IdSource();

/** A page that shows payloads reads them again every few seconds, and one entry stands for all reads in this time. */
const SAME_READ_MS = 5 * MINUTE;
const recentReads = new LRUCache<string, true>({ max: 10_000, ttl: SAME_READ_MS });

export interface AuditedRoute {
  method: string;
  scope?: RequiredScope;
  /** A read that shows payloads or results to the keys that may see them, among other things. */
  showsContent?: boolean;
}

const isGet = (method: string) => method.toUpperCase() === 'GET';

/** Every call is listed that needs more than `send` or `read`. The admin's routes have no scope, and their changes are listed. */
export function isAudited({ method, scope, showsContent }: AuditedRoute, held: readonly Scope[]): boolean {
  if (showsContent) return allows(held, CONTENT_SCOPES);
  return scope ? !allows(['send', 'read'], scope) : !isGet(method);
}

function detailsOf(input: Known, data: Known, resourceId: string | undefined): AuditDetails {
  const fields = Object.entries(input).flatMap(([name, value]) => (value === undefined ? [] : name));
  const counts = [data.count, data.resent, data.items?.length, data.cancelled, data.deleted, data.responses?.length];
  return {
    fields: fields.length > 0 ? fields : undefined,
    filter: input.filter ?? undefined,
    count: counts.find((count) => typeof count === 'number'),
    created_id: data.id === resourceId ? undefined : data.id,
    scopes: data.scopes,
  };
}

function entryOf(id: string, now: number, call: AuditedCall, data: Known = {}, isCreated = false): AuditEntry {
  const { caller, action, path } = call;
  const input = Object(call.input) as Known;
  // A path may name a resource by its key. The response has its id, unless that is the id of something new.
  const named = isCreated ? (call.resourceId ?? data.id) : (data.id ?? call.resourceId);
  const resourceId = named ?? data.scheduleId ?? input.original_request_id ?? input.queueName;
  return {
    id,
    created_at: iso(now),
    actor: caller.actor,
    action,
    method: call.method.toUpperCase(),
    path,
    resource_id: resourceId?.slice(0, MAX_RESOURCE_LENGTH) ?? null,
    details: { ...detailsOf(input, data, resourceId), link_id: caller.linkId },
    request_id: call.requestId,
  };
}

const isClientError = (error: unknown) => error instanceof ApiError && ERROR_STATUS[error.code] < 500;

/** What was read is never shown without its entry. */
async function listRead({ prisma, store }: ApiContext, call: AuditedCall): Promise<void> {
  const { project, actor, linkId } = call.caller;
  const read =
    call.showsContent && hash('sha256', JSON.stringify([project!.id, actor.id, linkId, call.path, call.input]));
  if (read && recentReads.has(read)) return;
  const now = Math.floor(store.clock.now());
  await saveAuditEntry(prisma, project!.id, entryOf(ids.next(AUDIT_PREFIX, now), now, call));
  if (read) recentReads.set(read, true);
}

/** A change is listed as unconfirmed before it is made, so that a crash cannot leave one unlisted. */
async function listChange({ prisma, store, log }: ApiContext, call: AuditedCall, run: () => Promise<ApiResponse>) {
  const now = Math.floor(store.clock.now());
  const id = ids.next(AUDIT_PREFIX, now);
  // A project that is being created has no audit yet.
  const projectId = call.caller.project?.id ?? call.projectId;
  if (projectId) {
    const entry = entryOf(id, now, call);
    await saveAuditEntry(prisma, projectId, { ...entry, details: { ...entry.details, unconfirmed: true } });
  }

  /** Without `data`, nothing was changed. */
  async function conclude(data?: Known, isCreated?: boolean): Promise<void> {
    try {
      if (data) await saveAuditEntry(prisma, projectId ?? data.id!, entryOf(id, now, call, data, isCreated));
      else if (projectId) await deleteAuditEntry(prisma, id);
    } catch (error) {
      // The change is already committed, so its caller must still get the response.
      const fields = { project_id: projectId ?? data?.id, action: call.action, request_id: call.requestId };
      log.error({ ...fields, error: describeError(error) }, 'An audit entry could not be completed');
    }
  }

  const response = await run().catch(async (error: unknown) => {
    if (error instanceof PartlyDone) await conclude({ count: error.count });
    else if (isClientError(error)) await conclude();
    throw error;
  });
  const data = Object(JSON.parse(response.json)) as Known;
  await conclude(response.isRepeat || data.dry_run ? undefined : data, response.status === 201);
  return response;
}

/**
 * Runs a call, and lists it before its response goes out. Refused calls, dry runs and idempotent repeats change nothing,
 * and leave no entry. Only a read may answer with a stream.
 */
export async function withAudit<Reply>(
  context: ApiContext,
  call: AuditedCall,
  run: () => Promise<Reply | ApiResponse>,
): Promise<Reply | ApiResponse> {
  if (!isGet(call.method)) return listChange(context, call, run as () => Promise<ApiResponse>);
  const reply = await run();
  await listRead(context, call);
  return reply;
}
