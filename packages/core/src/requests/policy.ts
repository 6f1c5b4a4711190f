import { KB } from '../bytes.ts';
import type { Claim } from '../delivery/claim.ts';
import { isFinished } from '../delivery/model.ts';
import { type Policy, signedHeaders } from '../delivery/policy.ts';
import { judgeStatus } from '../delivery/retry.ts';
import type { Settlement } from '../delivery/settle.ts';
import { parseCarriedJson } from '../json.ts';
import { dateOrNull } from '../time.ts';
import { callbacksFor, type CallbackUrls } from './callbacks.ts';
import type { SummaryRow } from './objects.ts';

const NO_ENDPOINT = { endpoint_url: null, path: null, event_id: null, event_type: null };

function finishedRow(claim: Claim, settlement: Settlement, now: number): SummaryRow {
  const facts = claim.facts!;
  return {
    ...claim,
    ...NO_ENDPOINT,
    ...claim.endpoint,
    ...facts,
    metadata: parseCarriedJson(facts.metadata) as Record<string, unknown>,
    status: settlement.status,
    attempts_made: settlement.attempts_made,
    response_status: (settlement.attempt ?? facts.last_attempt)?.response_status ?? null,
    end_reason: settlement.end_reason ?? null,
    end_message: settlement.end_message ?? null,
    scheduled_at: dateOrNull(facts.scheduled_at),
    due_at: new Date(claim.due_at),
    created_at: new Date(facts.created_at),
    started_at: settlement.attempt || facts.last_attempt ? dateOrNull(facts.started_at) : null,
    finished_at: new Date(now),
  };
}

/** Requests, and the callbacks that report on them. */
export const requestPolicy: Policy = {
  excerptBytes: KB,
  callbacks: { kind: 'callback', key: 'request_id' },

  prepare(decrypted, now) {
    const { url, method } = decrypted.claim;
    const { body } = decrypted.payload;
    return { send: { url, method, headers: signedHeaders(decrypted, body, now), body } };
  },

  judge: (response) => judgeStatus(response.status, response.headers['retry-after']),

  keepsResponse: ({ claim }) => (claim.details as CallbackUrls | null)?.keep_response === true,

  followUps({ claim, keptResponse }, settlement, _response, now) {
    if (!isFinished(settlement.status)) return [];
    const last = settlement.attempt ?? claim.facts!.last_attempt;
    const attempt = last
      ? { ...last, started_at: new Date(last.started_at), finished_at: new Date(last.finished_at) }
      : undefined;
    return callbacksFor(finishedRow(claim, settlement, now), claim.details as CallbackUrls, attempt, keptResponse);
  },

  afterCancel: (row, last, kept) => callbacksFor(row, row.details ?? {}, last, kept),
};
