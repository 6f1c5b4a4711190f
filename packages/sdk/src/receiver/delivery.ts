import { createHmac, timingSafeEqual } from 'node:crypto';
import { headerOf, type Incoming, readBody, requiredHeader, VerificationError, type VerifiedBody } from './incoming.ts';
import { keysOf, type VerifyOptions } from './secrets.ts';

export interface VerifiedDelivery extends VerifiedBody {
  /** The same across retries. Remember it to act only once. */
  webhookId: string;
  signedAt: Date;
  /** For logs: the signature covers neither this nor `attempt`. */
  requestId: string | undefined;
  attempt: number | undefined;
}

/** Checks a delivery's Standard Webhooks signature and age, and reads its body. Rejects with a `VerificationError`. */
export async function verifyDelivery(incoming: Incoming, options: VerifyOptions): Promise<VerifiedDelivery> {
  const { secrets, toleranceSeconds = 300 } = options;
  const keys = keysOf(secrets);
  const webhookId = requiredHeader(incoming, 'webhook-id');
  const timestamp = requiredHeader(incoming, 'webhook-timestamp');
  const signatures = requiredHeader(incoming, 'webhook-signature')
    .split(' ')
    .map((signature) => Buffer.from(signature));
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= toleranceSeconds) || !/^\d+$/.test(timestamp)) {
    throw new VerificationError('expired', `webhook-timestamp is not within ${toleranceSeconds} seconds of now`);
  }

  const read = await readBody(incoming);
  const isSignedWith = (key: Uint8Array) => {
    const digest = createHmac('sha256', key).update(`${webhookId}.${timestamp}.`).update(read.body).digest('base64');
    const expected = Buffer.from(`v1,${digest}`);
    return signatures.some((given) => given.length === expected.length && timingSafeEqual(given, expected));
  };
  if (!keys.some(isSignedWith)) {
    throw new VerificationError('bad_signature', 'webhook-signature matches none of the secrets');
  }
  return {
    ...read,
    webhookId,
    signedAt: new Date(Number(timestamp) * 1000),
    requestId: headerOf(incoming, 'sendwell-request-id'),
    attempt: Number(headerOf(incoming, 'sendwell-attempt')) || undefined,
  };
}
