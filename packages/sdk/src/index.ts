// The public face of `sendwell/sdk`.
export { type VerifiedDelivery, verifyDelivery } from './receiver/delivery.ts';
export { type Middleware, requireDelivery, requireJob } from './receiver/express.ts';
export { type Incoming, type RequestParts, VerificationError, type VerificationFailure } from './receiver/incoming.ts';
export { type VerifiedJob, verifyJob, type VerifyJobOptions } from './receiver/job.ts';
export type { Secrets, VerifyOptions } from './receiver/secrets.ts';
export type * from './types/jobs.ts';
