import type { Claim } from '@sendwell/core/delivery/claim';
import {
  type DecryptedClaim,
  type Policy,
  type PreparedRequest,
  signedHeaders,
  undeliverable,
} from '@sendwell/core/delivery/policy';
import { ApiError } from '@sendwell/core/errors';
import { signAssertion } from '@sendwell/core/jobs/assertion';
import type { Catalogue, ResolvedCall } from '@sendwell/core/jobs/catalogue';
import { judgeJob } from '@sendwell/core/jobs/judge';
import { type JobRequest, MAX_ERROR_BODY_BYTES } from '@sendwell/core/jobs/schemas';
import { type JobDetails, requestOf } from '@sendwell/core/jobs/spec';
import { stringifyJson } from '@sendwell/core/json';
import { assertionKey } from '@sendwell/core/signing';
import type { Sql } from '../db/sql.ts';
import { catalogues } from './catalogues.ts';
import { reviveJobs } from './revive.ts';

function resolve(catalogue: Catalogue, claim: Claim, request: JobRequest): ResolvedCall | ApiError {
  const { operation_id, schedule_id } = claim.facts!;
  try {
    // A schedule's job has no caller to refuse when it fires, so its edge is checked here.
    return schedule_id
      ? catalogue.admit((claim.details as JobDetails).enqueued_by_operation_id, operation_id!, request)
      : catalogue.resolve(operation_id!, request);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return error;
  }
}

function sign(
  decrypted: DecryptedClaim,
  { operation, url }: ResolvedCall,
  request: JobRequest,
  now: number,
): PreparedRequest {
  const { claim, secrets } = decrypted;
  const { authority } = claim.details as JobDetails;
  const body = Buffer.from(request.body === undefined ? '' : stringifyJson(request.body));
  const headers = signedHeaders(decrypted, body, now);
  if (body.length > 0) headers['Content-Type'] = 'application/json';
  const call = {
    sub: authority.user_id,
    aud: operation.operation_id,
    job_id: claim.id,
    attempt: claim.attempts_made + 1,
    original_request_id: claim.facts!.original_request_id!,
    authority,
    method: operation.method,
    path: url.pathname + url.search,
  };
  headers['sendwell-assertion'] = signAssertion(call, body, assertionKey(secrets.assertion, now), now);
  return { url: url.origin + call.path, method: operation.method, headers, body };
}

/** A job finds its route in the catalogue as it is now, and proves on whose behalf it calls. */
export function jobPolicy(db: Sql): Policy {
  return {
    excerptBytes: MAX_ERROR_BODY_BYTES,
    showsOnlyOrigin: true,

    async prepare(decrypted, now) {
      const { claim, payload } = decrypted;
      const request = requestOf(payload.body);
      const call = resolve(await catalogues.at(db, claim.project_id, claim.project_revision), claim, request);
      if (call instanceof ApiError) return undeliverable(call.message, 'permanent-status');
      return { send: sign(decrypted, call, request, now) };
    },

    judge: ({ status, headers, body, decompressed }) => judgeJob(status, headers, decompressed ?? body),

    refusal: (action, job) =>
      action === 'replay' && job?.status === 'succeeded'
        ? 'Only a dead or cancelled job can be replayed, and this one has succeeded. Enqueue another with POST /v1/jobs'
        : undefined,
    bulkSkips: { replay: `status = 'succeeded'` },
    replayInPlace: reviveJobs,
  };
}
