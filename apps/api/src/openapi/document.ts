import { ERROR_STATUS } from '@sendwell/core/errors';
import { STATUS_CODES } from 'node:http';
import type { Webhook } from '@sendwell/core/requests/webhooks';
import { z } from 'zod';
import manifest from '../../../../package.json' with { type: 'json' };
import type { AdminRoute, Route } from '@sendwell/http/route';
import type { RouteTable } from '../routes.ts';
import { curlExample, EXAMPLE_BODIES } from './examples.ts';
import { type Schema, schemaOf } from './schema.ts';

const envelope = (success: boolean, data: Schema, error: Schema): Schema => ({
  type: 'object',
  required: ['success', 'data', 'error', 'meta', 'request_id'],
  properties: { success: { const: success }, data, error, meta: { type: 'null' }, request_id: { type: 'string' } },
});

const asJson = (schema: Schema, example?: object) => ({ 'application/json': { schema, example } });

const errorObject = z
  .object({
    code: z.enum(Object.keys(ERROR_STATUS)),
    message: z.string(),
    details: z
      .record(z.string(), z.unknown())
      .optional()
      .describe('Messages by field path, or the figures of a plan limit'),
  })
  .meta({ model: 'Error' });

function parametersOf(place: 'query' | 'header', type: z.ZodType | undefined) {
  const { properties = {}, required = [] } = type ? schemaOf(type) : {};
  return Object.entries(properties as Record<string, Schema>).map(([name, schema]) => ({
    name,
    in: place as string,
    required: required.includes(name),
    schema,
    ...(schema.type === 'object' && { style: 'deepObject', explode: true }),
  }));
}

const PATH_PARAMETER = /[:*](\w+)/g;

const IDEMPOTENCY = z.object({
  'Idempotency-Key': z.string().optional().describe('For 24 hours, a repeat gets the first response'),
});

const CREATE_ONLY = z.object({
  'If-None-Match': z.literal('*').optional().describe('Only create. If the key or name is in use, the answer is 412'),
});

const RETRIED = 'A failure. What may be temporary, such as a 5xx or a 429, is retried';

const FILTER_OR_ALL = 'Give a `filter`, or `all: true`.';

/** The rules of bodies that must hold one field or another, which the marks on single fields cannot show. */
const BODY_RULES: Record<string, string> = {
  createRequest: 'Give `url` or `endpoint`.',
  createRequestBatch: 'Each request needs `url` or `endpoint`.',
  moveRequest: 'Give `delay` or `scheduled_at`.',
  cancelRequests: FILTER_OR_ALL,
  replayRequests: FILTER_OR_ALL,
  cancelDeliveries: FILTER_OR_ALL,
  replayDeliveries: FILTER_OR_ALL,
  sendDeliveriesNow: FILTER_OR_ALL,
  eraseDeliveries: FILTER_OR_ALL,
  cancelJobs: FILTER_OR_ALL,
  retryJobs: FILTER_OR_ALL,
  enqueueJob: 'Give `enqueued_by_operation_id` and `authority`, or only `parent_job_id` for a child.',
  createSchedule: 'Give `request` or `job`.',
  createScheduleBatch: 'Each schedule needs `request` or `job`.',
};

function bodyOf(route: Route | AdminRoute) {
  if (route.raw) return { required: false, content: { '*/*': { schema: {} } } };
  if (!route.body) return undefined;
  const [schema, description] = [schemaOf(route.body), BODY_RULES[route.operationId]];
  const required = description !== undefined || !!schema.required?.length;
  return { required, description, content: asJson(schema, EXAMPLE_BODIES[route.operationId]) };
}

const TOKEN_VARIABLES = { apiKey: 'SENDWELL_API_KEY', adminToken: 'SENDWELL_ADMIN_TOKEN' };

function operationOf(route: Route | AdminRoute, security: 'apiKey' | 'adminToken') {
  const inPath = [...route.path.matchAll(PATH_PARAMETER)].map(([, name]) => ({
    name: name!,
    in: 'path',
    required: true,
    schema: { type: 'string' } as Schema,
  }));
  const responses = Object.entries(route.responses).map(([status, data]) => {
    const description = data.description ?? STATUS_CODES[status]!;
    return [status, { description, content: asJson(envelope(true, schemaOf(data), { type: 'null' })) }] as const;
  });
  return {
    operationId: route.operationId,
    summary: route.summary,
    // The tag is the first part of the path. Quick send is listed with the requests.
    tags: [route.path.split('/')[1]!.replace('send', 'requests')],
    // Each entry is an alternative, and any one of a route's scopes is enough.
    security: [route.scope].flat().map((scope) => ({ [security]: scope ? [scope] : [] })),
    parameters: [
      ...inPath,
      ...[route.query, route.filters].flatMap((type) => parametersOf('query', type)),
      ...[route.raw, route.idempotent ? IDEMPOTENCY : undefined, route.upserts ? CREATE_ONLY : undefined]
        .flatMap((type) => parametersOf('header', type))
        .filter(({ name }) => name !== 'content-type'),
    ],
    requestBody: bodyOf(route),
    'x-codeSamples': [{ lang: 'Shell', label: 'curl', source: curlExample(route, TOKEN_VARIABLES[security]) }],
    responses: { ...Object.fromEntries(responses), default: { $ref: '#/components/responses/Error' } } as Responses,
  };
}

const webhookOf = (name: string, { summary, description, headers, body }: Webhook) => ({
  post: {
    operationId: `${name}Webhook`,
    summary,
    description,
    tags: ['webhooks'],
    // The signature is what proves the sender.
    security: [],
    parameters: parametersOf('header', headers),
    requestBody: { required: !!body, content: body ? asJson(schemaOf(body)) : { '*/*': { schema: {} } } },
    responses: { '2XX': { description: 'It was received' }, default: { description: RETRIED } },
  },
});

type Responses = Record<string, { description?: string; content?: ReturnType<typeof asJson>; $ref?: string }>;
export type Operation = ReturnType<typeof operationOf>;
export type OpenApiDocument = ReturnType<typeof openApiDocument>;

const INTRODUCTION = `Send \`Authorization: Bearer\` with an API key, or with the admin token under \`/v1/admin\`. Every response is
\`{success, data, error, meta, request_id}\`. The examples expect the server's address in \`SENDWELL_URL\`.`;

/** Describes /v1 from the route table, whose schemas are the ones that validate. */
export function openApiDocument(routes: RouteTable) {
  const paths: Record<string, Record<string, Operation>> = {};
  const add = (route: Route | AdminRoute, operation: Operation) => {
    (paths[`/v1${route.path.replace(PATH_PARAMETER, '{$1}')}`] ??= {})[route.method] = operation;
  };
  for (const route of routes.project) add(route, operationOf(route, 'apiKey'));
  for (const route of routes.admin) add(route, operationOf(route, 'adminToken'));
  const codes = Object.entries(ERROR_STATUS).map(([code, status]) => `${status} ${code}`);
  return {
    openapi: '3.1.0',
    info: {
      title: 'Sendwell',
      version: manifest.version,
      description: `${manifest.description}\n\n${INTRODUCTION}`,
      license: { name: 'MIT', identifier: 'MIT' },
    },
    servers: [{ url: '/' }],
    paths,
    webhooks: Object.fromEntries(Object.entries(routes.webhooks).map(([name, each]) => [name, webhookOf(name, each)])),
    components: {
      securitySchemes: {
        apiKey: {
          type: 'http',
          scheme: 'bearer',
          description: "A project's API key. Each operation names the scope that it needs",
        },
        adminToken: { type: 'http', scheme: 'bearer', description: 'SENDWELL_ADMIN_TOKEN' },
      },
      responses: {
        Error: {
          description: codes.join(', '),
          content: asJson({ ...envelope(false, { type: 'null' }, schemaOf(errorObject)), model: 'ErrorEnvelope' }),
        },
      },
    },
  };
}
