import type { Claim } from '@sendwell/core/delivery/claim';
import type { Exchange, Outgoing, Sender } from '@sendwell/core/delivery/exchange';
import { type Policy, undeliverable } from '@sendwell/core/delivery/policy';
import { retryReason } from '@sendwell/core/delivery/retry';
import { joinPath } from '@sendwell/core/requests/path';
import { requestPolicy } from '@sendwell/core/requests/policy';
import { isTest } from '@sendwell/core/requests/test-mark';
import type { Services } from '@sendwell/http/add-on';
import { addressReplays } from '../store/endpoints/replays.ts';
import { eraseUnusedEvents } from '../store/events/erase.ts';
import { readEventBody } from '../store/events/payloads.ts';
import { cachedEndpoints, type OpenEndpoint } from './cache.ts';
import { cachedEventBodies } from './event-bodies.ts';
import type { EndpointHealth } from './health.ts';
import { Profiles } from './profiles.ts';
import { requestTo } from './request.ts';
import { stoppedOutcome } from './stopped.ts';
import { Tokens } from './tokens.ts';

const GONE = 410;

/** Requests for endpoints, those of events among them. All that belongs to the endpoint is read at each attempt. */
export function endpointPolicy({ store, settings }: Services, health: EndpointHealth): Policy {
  const readEndpoint = cachedEndpoints(store);
  const readBody = cachedEventBodies(store);
  const profiles = new Profiles(settings.portalGuard);
  const tokens = new Tokens(profiles, (endpoint, error) => health.tokenResult(endpoint, error));

  async function send(endpoint: OpenEndpoint, claim: Claim, outgoing: Outgoing, sender: Sender): Promise<Exchange> {
    outgoing.profile = profiles.forEndpoint(endpoint);
    const exchange = await (endpoint.credentials.auth?.type === 'oauth2'
      ? tokens.send(sender, endpoint, outgoing)
      : sender.send(outgoing));
    const { response, failure } = exchange;
    // Whoever sends a test is waiting for its result.
    if (failure?.type === 'no-token' && isTest(claim)) return { failure: { ...failure, type: 'unreachable' } };
    if (response?.status === GONE && claim.endpoint!.event_id && !isTest(claim)) await health.gone(endpoint);
    return exchange;
  }

  return {
    ...requestPolicy,

    async prepare(decrypted, now) {
      const { claim, payload } = decrypted;
      const { revision, path, event_id, payload_bytes } = claim.endpoint!;
      const [endpoint, body] = await Promise.all([
        revision === null ? undefined : readEndpoint(claim.endpoint_id!, revision),
        event_id
          ? readBody({ project_id: claim.project_id, tenant: claim.tenant, id: event_id, bytes: payload_bytes })
          : payload.body,
      ]);
      claim.endpoint!.label = endpoint?.label;
      if (!endpoint || endpoint.status === 'disabled') return { end: stoppedOutcome(endpoint) };
      if (!body) return undeliverable('Its event is no longer stored');
      // A callback then tells where the request really went.
      claim.url = joinPath(endpoint.url, path);
      const request = requestTo(endpoint, decrypted, body, now);
      request.exchange = (outgoing, sender) => send(endpoint, claim, outgoing, sender);
      return { send: request };
    },

    // A customer's bad deploy answers 404 or 401, so an event is retried after those too.
    judge(response, decrypted) {
      const verdict = requestPolicy.judge(response, decrypted);
      const isRetried = verdict.type === 'final' && decrypted.claim.endpoint!.event_id && response.status !== GONE;
      return isRetried ? { type: 'retry', reason: retryReason(response.status) } : verdict;
    },

    settled: health.note,

    readBody: async ({ project_id, event_id: id }, reserve) =>
      id ? (await readEventBody(store, { project_id, id }, reserve)).body : undefined,

    adaptReplays: addressReplays,
    afterErase: eraseUnusedEvents,
  };
}
