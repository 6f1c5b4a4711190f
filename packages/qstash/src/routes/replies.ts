import type { ServerResponse } from 'node:http';
import { ERROR_STATUS, type PlanLimit, type ApiError } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import { isCallLimit } from '@sendwell/http/call-limiter';
import { sendJson } from '@sendwell/http/envelope';

export function sendApiError(res: ServerResponse, { code, message, details }: ApiError, requestId: string): void {
  if (code === 'plan_limit_exceeded') {
    // The SDK builds its error from these, and drops the body.
    const { limit, used, resets_at } = details as PlanLimit;
    const prefix = isCallLimit(details) ? 'Burst-RateLimit' : 'RateLimit';
    if (isCallLimit(details)) res.setHeader('Retry-After', '1');
    res.setHeader(`${prefix}-Limit`, limit).setHeader(`${prefix}-Remaining`, Math.max(0, limit - used));
    if (resets_at) res.setHeader(`${prefix}-Reset`, Date.parse(resets_at) / SECOND);
  }
  sendJson(res, code === 'validation_error' ? 400 : ERROR_STATUS[code], JSON.stringify({ error: message }), requestId);
}

/** Writes as fast as the caller reads, and stops if the caller leaves. The budget drops one who stalls. */
export async function sendArray(res: ServerResponse, items: AsyncIterable<object>, requestId: string): Promise<void> {
  res.setHeader('Content-Type', 'application/json; charset=utf-8').setHeader('Cache-Control', 'no-store');
  res.setHeader('X-Request-Id', requestId);
  for await (const item of items) {
    if (res.destroyed) return;
    await new Promise((written) => res.write((res.headersSent ? ',' : '[') + JSON.stringify(item), written));
  }
  res.end(res.headersSent ? ']' : '[]');
}

export async function* viewEach<Row>(rows: AsyncIterable<Row>, view: (row: Row) => object): AsyncGenerator<object> {
  for await (const row of rows) yield view(row);
}
