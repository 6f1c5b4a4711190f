import { parse as parseQuery } from 'node:querystring';
import { validate } from '@sendwell/core/validate';
import type { AuditedCall } from '@sendwell/http/audit';
import { readJson } from '@sendwell/http/json-body';
import type { Request } from 'express';
import { queueInput } from '../protocol/flow.ts';
import type { Call, Route } from './route.ts';

function inputOf(route: Route, { query, bytes }: Call): unknown {
  // This route names its queue in the body.
  if (route.path === 'queues') return validate(queueInput, readJson(bytes));
  return route.takes === 'query' && query ? { filter: { ...parseQuery(query) } } : undefined;
}

/** Describes a call for the audit list. The action is named after the first part of the path, such as `qstash.queues`. */
export function auditedCall(route: Route, call: Call, requestId: string): AuditedCall {
  const url = (call.req as Request).originalUrl;
  const path = route.takes === 'destination' ? url.slice(0, -call.destination.length - 1) : url.split('?')[0]!;
  return {
    caller: call,
    action: `qstash.${route.path.split('/')[0]}`,
    method: route.method,
    showsContent: route.showsContent,
    path,
    resourceId: call.param || undefined,
    input: inputOf(route, call),
    requestId,
  };
}
