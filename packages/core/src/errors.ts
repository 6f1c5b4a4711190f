export const ERROR_STATUS = {
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  precondition_failed: 412,
  payload_too_large: 413,
  validation_error: 422,
  plan_limit_exceeded: 429,
  internal_error: 500,
  service_unavailable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

/** Messages by field path, such as `requests.3.url`. */
export type Problems = Record<string, string[]>;

/** An error whose message is written for the caller and is safe to show. */
export class ApiError extends Error {
  readonly code: ErrorCode;
  readonly details: Record<string, unknown> | undefined;

  constructor(code: ErrorCode, message: string, details?: Record<string, unknown>) {
    super(message);
    this.name = 'ApiError';
    this.code = code;
    this.details = details;
  }
}

/** A bulk call that was refused after it had committed `count` changes. */
export class PartlyDone extends ApiError {
  readonly count: number;

  constructor({ code, message, details }: ApiError, count: number, noun = 'requests') {
    super(code, `${message}. The call stopped after ${count} ${noun}, and a repeat goes on from there`, details);
    this.count = count;
  }
}

export function invalid(problems: Problems): ApiError {
  const all = Object.entries(problems).flatMap(([path, messages]) => messages.map((text) => `${path}: ${text}`));
  const more = all.length > 1 ? ` (and ${all.length - 1} more)` : '';
  return new ApiError('validation_error', `${all[0]}${more}`, problems);
}

export const notFound = (what: string) => new ApiError('not_found', `No such ${what}`);
export const conflict = (message: string) => new ApiError('conflict', message);
export const forbidden = (message: string) => new ApiError('forbidden', message);
export const tooLarge = (message: string) => new ApiError('payload_too_large', message);
export const unavailable = (message: string) => new ApiError('service_unavailable', message);

export type PlanLimit = { resource: string; used: number; limit: number; requested: number; resets_at: string | null };

export const overPlan = (message: string, details: PlanLimit) => new ApiError('plan_limit_exceeded', message, details);

/** What may be logged of an error. Its other fields can hold rows, parameters or headers. */
export function describeError(error: unknown): { message: string; code?: string } {
  const { message, code } = Object(error) as { message?: unknown; code?: unknown };
  return { message: String(message || code || error), ...(typeof code === 'string' && { code }) };
}
