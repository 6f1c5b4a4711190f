import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { describeError, ERROR_STATUS, notFound, ApiError, unavailable } from '@sendwell/core/errors';
import { stringifyJson } from '@sendwell/core/json';
import { UnknownKeyError } from '@sendwell/core/keyring';
import type { Log } from '@sendwell/runtime/log';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import type { ApiResponse } from '@sendwell/store/db/idempotency';
import { isCallLimit } from './call-limiter.ts';

export const respond = (status: number, data: unknown): ApiResponse => ({ status, json: stringifyJson(data) });

export function sendJson(res: ServerResponse, status: number, json: string, requestId: string): void {
  if (status === 503) res.setHeader('Retry-After', '1');
  if (status === 401) res.setHeader('WWW-Authenticate', 'Bearer');
  res.writeHead(status, {
    'Content-Type': 'application/json; charset=utf-8',
    'Content-Length': Buffer.byteLength(json),
    'Cache-Control': 'no-store',
    'X-Request-Id': requestId,
  });
  res.end(json);
}

export function sendResponse(res: ServerResponse, { status, json }: ApiResponse, requestId: string): void {
  sendJson(
    res,
    status,
    `{"success":true,"data":${json},"error":null,"meta":null,"request_id":"${requestId}"}`,
    requestId,
  );
}

/** What the caller may be told of any error. Those that are not the caller's doing are logged. */
export function toApiError(error: unknown, log: Log, requestId: string): ApiError {
  if (error instanceof ApiError) return error;
  // Express could not percent-decode a path parameter.
  if (error instanceof URIError) return notFound('route');
  const fields = { request_id: requestId, error: describeError(error) };
  if (error instanceof StoreUnavailable || error instanceof UnknownKeyError) {
    log.warn(fields, 'A call was refused for now');
    return unavailable(
      error instanceof StoreUnavailable ? 'The database is unavailable. Try again shortly' : error.message,
    );
  }
  log.error(
    { ...fields, stack: (error as Error).stack?.split('\n').filter((line) => /^\s+at /.test(line)) },
    'A call failed',
  );
  return new ApiError('internal_error', 'Something went wrong. The server log has more under this request_id');
}

export function sendError(res: ServerResponse, error: unknown, log: Log, requestId: string = randomUUID()): void {
  const { code, message, details } = toApiError(error, log, requestId);
  if (isCallLimit(details)) res.setHeader('Retry-After', '1');
  const envelope = { success: false, data: null, error: { code, message, details }, meta: null, request_id: requestId };
  sendJson(res, ERROR_STATUS[code], JSON.stringify(envelope), requestId);
}
