import type { ErrorObject } from './generated/api.ts';

export type ErrorCode = ErrorObject['code'];

export interface ErrorFacts {
  code: ErrorCode | 'connection_failed' | 'timeout' | 'unexpected_response';
  message: string;
  status?: number | undefined;
  details?: unknown;
  requestId?: string | undefined;
  retryAfterMs?: number | undefined;
  idempotencyKey?: string | undefined;
  cause?: unknown;
}

/** A call that did not succeed. Every error that the server or the network causes is one of its subclasses. */
export class SendwellError<Details = unknown> extends Error {
  readonly code: ErrorFacts['code'];
  /** Undefined when no response came. */
  readonly status: number | undefined;
  readonly details: Details;
  /** Finds the call in the server's log. */
  readonly requestId: string | undefined;
  readonly retryAfterMs: number | undefined;
  /** Repeat the call with this key within 24 hours, and it takes effect only once. */
  readonly idempotencyKey: string | undefined;

  constructor(facts: ErrorFacts) {
    super(facts.message, facts.cause === undefined ? undefined : { cause: facts.cause });
    this.name = new.target.name;
    this.code = facts.code;
    this.status = facts.status;
    this.details = (facts.details ?? {}) as Details;
    this.requestId = facts.requestId;
    this.retryAfterMs = facts.retryAfterMs;
    this.idempotencyKey = facts.idempotencyKey;
  }
}

export type PlanLimit = { resource: string; used: number; limit: number; requested: number; resets_at: string | null };

/** 401: the key or token is missing, wrong or revoked. */
export class UnauthorizedError extends SendwellError {}
/** 403: for example, a job that the catalogue's `triggers` do not allow. */
export class ForbiddenError extends SendwellError {}
/** 404: there is no such thing in this project. */
export class NotFoundError extends SendwellError {}
/** 409: the thing is in the wrong state, or a key was used for something else. */
export class ConflictError extends SendwellError {}
/** 413. */
export class PayloadTooLargeError extends SendwellError {}
/** 422: `details` holds messages by field path, such as `requests.3.url`. */
export class ValidationError extends SendwellError<Record<string, string[]>> {}
/** 429: a limit of the plan. Only the limit on calls a second is retried first. */
export class PlanLimitError extends SendwellError<PlanLimit> {}
/** 500 or 503, or a response that is not Sendwell's, such as a proxy's. The call may have taken effect. */
export class ServerError extends SendwellError {}
/** No complete response came. The call may have taken effect. */
export class ConnectionError extends SendwellError {}

const CLASSES: Partial<Record<ErrorFacts['code'], new (facts: ErrorFacts) => SendwellError>> = {
  unauthorized: UnauthorizedError,
  forbidden: ForbiddenError,
  not_found: NotFoundError,
  conflict: ConflictError,
  precondition_failed: ConflictError,
  payload_too_large: PayloadTooLargeError,
  validation_error: ValidationError,
  plan_limit_exceeded: PlanLimitError,
  connection_failed: ConnectionError,
  timeout: ConnectionError,
};

export const toError = (facts: ErrorFacts): SendwellError => new (CLASSES[facts.code] ?? ServerError)(facts);
