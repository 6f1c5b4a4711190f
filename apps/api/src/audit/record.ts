// The one place that writes the audit list. Handlers know nothing of it, so a new route is listed without any work.
import { ApiError, describeError, ERROR_STATUS, PartlyDone } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import { AUDIT_PREFIX, type AuditDetails, type AuditEntry } from '@sendwell/core/projects/audit';
import type { Project } from '@sendwell/core/projects/project';
import type { RequiredScope } from '@sendwell/core/projects/scopes';
import { iso } from '@sendwell/core/time';
import type { ApiResponse } from '@sendwell/store/idempotency';
import { deleteAuditEntry, saveAuditEntry } from '@sendwell/store/projects/audit';
import type { Caller } from '../auth/caller.ts';
import type { ApiContext } from '../context.ts';

/** A longer name cannot belong to anything, and would not fit in an index. */
const MAX_RESOURCE_LENGTH = 512;

export interface AuditedCall {
  caller: Caller<Project | undefined>;
  action: string;
  method: string;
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

/** Payload reads and changes are listed, and sends are not. The admin's routes have no scope, so their changes are listed. */
export function isAudited(method: string, scope: RequiredScope | undefined): boolean {
  const scopes = typeof scope === 'object' ? scope : [scope];
  if (scopes.includes('payloads')) return true;
  return method.toUpperCase() !== 'GET' && !scopes.includes('send') && !scopes.includes('read');
}

function detailsOf(input: Known, data: Known, resourceId: string | undefined): AuditDetails {
  const fields = Object.entries(input).flatMap(([name, value]) => (value === undefined ? [] : name));
  const counts = [data.count, data.items?.length, data.cancelled, data.deleted, data.responses?.length];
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
    details: detailsOf(input, data, resourceId),
    request_id: call.requestId,
  };
}

const isClientError = (error: unknown) => error instanceof ApiError && ERROR_STATUS[error.code] < 500;

/**
 * Runs a call, and lists it before its response goes out. A change is listed as unconfirmed before it is made, so that
 * a crash cannot leave one unlisted. Refused calls, dry runs and idempotent repeats change nothing, and leave no entry.
 */
export async function withAudit(
  { prisma, store, log }: ApiContext,
  call: AuditedCall,
  run: () => Promise<ApiResponse>,
) {
  const now = Math.floor(store.clock.now());
  const id = ids.next(AUDIT_PREFIX, now);
  const isRead = call.method.toUpperCase() === 'GET';
  // A project that is being created has no audit yet.
  const projectId = call.caller.project?.id ?? call.projectId;
  const isListedFirst = !isRead && projectId !== undefined;
  if (isListedFirst) {
    const entry = entryOf(id, now, call);
    await saveAuditEntry(prisma, projectId, { ...entry, details: { ...entry.details, unconfirmed: true } });
  }

  /** Without `data`, nothing was changed or read. */
  async function conclude(data?: Known, isCreated?: boolean): Promise<void> {
    try {
      if (data) await saveAuditEntry(prisma, projectId ?? data.id!, entryOf(id, now, call, data, isCreated));
      else if (isListedFirst) await deleteAuditEntry(prisma, id);
    } catch (error) {
      // A payload is never shown without its entry. A change is already committed, so its caller must still get the response.
      if (isRead) throw error;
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
