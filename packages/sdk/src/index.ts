// The public API of `@sendwell/sdk`, which is also `sendwell/sdk`.
export { type VerifiedDelivery, verifyDelivery } from './receiver/delivery.ts';
export { type Middleware, requireDelivery, requireJob } from './receiver/express.ts';
export { type Incoming, type RequestParts, VerificationError, type VerificationFailure } from './receiver/incoming.ts';
export { type VerifiedJob, verifyJob, type VerifyJobOptions } from './receiver/job.ts';
export type { Secrets, VerifyOptions } from './receiver/secrets.ts';
export {
  signDelivery,
  type SignDeliveryOptions,
  type SignedRequest,
  signJob,
  type SignJobOptions,
} from './receiver/sign.ts';
export { Sendwell, SendwellAdmin, type SendwellAdminOptions, type SendwellOptions } from './client.ts';
export {
  ConflictError,
  ConnectionError,
  type ErrorCode,
  ForbiddenError,
  NotFoundError,
  PayloadTooLargeError,
  type PlanLimit,
  PlanLimitError,
  SendwellError,
  ServerError,
  UnauthorizedError,
  ValidationError,
} from './errors.ts';
export type { List } from './list.ts';
export {
  Outbox,
  type OutboxOptions,
  outboxTableSql,
  type OutboxTransaction,
  type OutboxWriteOptions,
  type RunSql,
} from './outbox.ts';
export type { CallOptions, ConnectionOptions, CreateOptions } from './transport.ts';
export type * from './types/alerts.ts';
export type * from './types/common.ts';
export type * from './types/config.ts';
export type * from './types/endpoints.ts';
export type * from './types/events.ts';
export type * from './types/jobs.ts';
export type * from './types/projects.ts';
export type * from './types/queues.ts';
export type * from './types/requests.ts';
export type * from './types/schedules.ts';
