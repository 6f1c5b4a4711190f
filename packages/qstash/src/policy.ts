import { KB } from '@sendwell/core/bytes';
import { type DecryptedClaim, type Policy, type PreparedRequest, storedHeaders } from '@sendwell/core/delivery/policy';
import { MAX_BODY_BYTES } from '@sendwell/core/requests/input';
import { attemptHeaders, judgeMessage, sentUrl } from './protocol/attempt.ts';
import { messageCallbacks } from './protocol/callbacks.ts';
import type { MessageDetails } from './protocol/deliveries.ts';
import { FLOW_PREFIX } from './protocol/flow.ts';
import { askedWait } from './protocol/retry-after.ts';
import { retryDelayMs } from './protocol/retry-delay.ts';
import { signingKeysOf } from './protocol/signing-keys.ts';

export function messageRequest(decrypted: DecryptedClaim, now: number): PreparedRequest {
  const { claim, payload, secrets } = decrypted;
  const headers = Object.assign(
    storedHeaders(decrypted),
    attemptHeaders(claim, payload.body, signingKeysOf(secrets).current, now),
  );
  return { url: sentUrl(claim), method: claim.method, headers, body: payload.body };
}

/** Messages of the QStash protocol, and their callbacks. Only a message with callbacks has secrets. */
export const messagePolicy: Policy = {
  excerptBytes: KB,
  callbacks: { kind: 'message_callback', key: 'message_id' },

  queueNoun: (queue) => (queue.startsWith(FLOW_PREFIX) ? 'flow-control key' : undefined),

  responseBytes: ({ payload }) => (payload.secrets ? MAX_BODY_BYTES : 0),

  prepare: (decrypted, now) => ({ send: messageRequest(decrypted, now) }),

  judge: (response) => judgeMessage(response.status, response.headers),

  retryAfter: (response, now) => askedWait(response.headers, now),

  retryDelayMs: ({ claim }) => retryDelayMs((claim.details as MessageDetails).retryDelay, claim.attempts_made),

  followUps: ({ claim, payload }, settlement, response, now) =>
    messageCallbacks(claim, payload, settlement, response, now),
};
