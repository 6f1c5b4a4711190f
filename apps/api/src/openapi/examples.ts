const request = { url: 'https://example.com/hook', body: { order: 42 }, delay: '10m' };
const timing = { type: 'cron', expression: '0 9 * * MON-FRI', timezone: 'Europe/Berlin' };
const schedule = { name: 'Daily digest', key: 'digest', timing, request: { url: 'https://example.com/digest' } };
const event = { type: 'invoice.paid', tenant: 'acme', data: { invoice: 42 } };
const headers = { Authorization: 'Bearer new-token' };

/** A typical body for each operation that takes one. A test holds them to the schemas. */
export const EXAMPLE_BODIES: Record<string, object> = {
  createRequest: request,
  createRequestBatch: { requests: [request] },
  quickSend: { order: 42 },
  moveRequest: { delay: '1h' },
  replayRequest: { headers },
  replayDelivery: { headers },
  cancelRequests: { filter: { queue: 'mail' }, dry_run: true },
  replayRequests: { filter: { host: 'example.com' }, headers, rate_per_second: 50 },
  cancelDeliveries: { kind: 'message', filter: { label: 'newsletter' }, dry_run: true },
  replayDeliveries: { kind: 'callback', filter: { host: 'example.com' } },
  eraseDeliveries: { kind: 'all', filter: { 'metadata.user': 42 }, dry_run: true },
  sendDeliveriesNow: { kind: 'all', filter: { failing: true, host: 'example.com' } },
  enqueueJob: {
    operation_id: 'parseFile',
    request: { path_params: { file_id: 7 } },
    enqueued_by_operation_id: 'startImport',
    authority: { kind: 'request', user_id: '42', request_id: 'import-7' },
  },
  cancelJobs: { filter: { user_id: '42' }, dry_run: true },
  retryJobs: { filter: { operation_id: 'parseFile' } },
  cancelChain: { original_request_id: 'import-7' },
  putOperations: {
    base_url: 'https://api.example.com',
    openapi: {
      openapi: '3.1.0',
      paths: {
        '/imports': { post: { operationId: 'startImport' } },
        '/files/{file_id}/parse': { post: { operationId: 'parseFile', tags: ['background'] } },
      },
    },
    triggers: { startImport: ['parseFile'] },
  },
  createSchedule: schedule,
  createScheduleBatch: { schedules: [schedule] },
  updateSchedule: { timing: { type: 'interval', every_seconds: 3600 } },
  previewSchedule: { timing },
  createEndpoint: { url: 'https://example.com/webhooks', key: 'acme', tenant: 'acme', event_types: ['invoice.*'] },
  createSource: { key: 'stripe', scheme: 'stripe', secret: 'whsec_from_the_provider' },
  updateSource: { secret: 'whsec_the_next_one' },
  updateEndpoint: { headers },
  createEvent: event,
  createEventBatch: { events: [event] },
  putEventType: { description: 'An invoice was paid', example: event.data },
  putPortalSettings: { frame_origins: ['https://app.example.com'] },
  putQueue: { parallelism: 5, rate: { limit: 100, period_seconds: 60 } },
  applyConfig: { config: { queues: { mail: { parallelism: 5 } } }, dry_run: true },
  putAlerts: { url: 'https://example.com/alerts' },
  rotateSigningSecret: { secret: 'webhook' },
  createProject: { name: 'Shop', plan: { monthly_requests: 100_000 } },
  updateProject: { plan: { monthly_requests: null } },
  createApiKey: { name: 'support', scopes: ['read', 'payloads'] },
};

interface Called {
  method: string;
  path: string;
  operationId: string;
}

/** A command that makes the call. Each part of the path that the reader must fill in is a shell variable. */
export function curlExample({ method, path, operationId }: Called, tokenVariable: string): string {
  const filled = path
    .replace(/\*\w+/, request.url)
    .replace(/\/:(\w+)/g, (_, name: string) => `/$${name.toUpperCase()}`);
  const body = EXAMPLE_BODIES[operationId];
  return [
    `curl ${method === 'get' ? '' : `-X ${method.toUpperCase()} `}"$SENDWELL_URL/v1${filled}"`,
    `-H "Authorization: Bearer $${tokenVariable}"`,
    ...(body ? [`-H 'Content-Type: application/json'`, `-d '${JSON.stringify(body, null, 2)}'`] : []),
  ].join(' \\\n  ');
}
