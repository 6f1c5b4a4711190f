import type { Claim } from '@sendwell/core/delivery/claim';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { isTest } from '@sendwell/core/requests/test-mark';
import type { Services } from '@sendwell/http/add-on';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { OUTAGE_FAILURES } from '../rules/endpoints/model.ts';
import { readLabels } from '../store/endpoints/labels.ts';
import {
  type DisabledEndpoint,
  disableGone,
  noteResults,
  noteTokenError,
  type Results,
} from '../store/endpoints/sending.ts';
import type { OpenEndpoint } from './cache.ts';

const noResults = (): Results => ({ succeeded: new Map(), failed: new Map(), exhausted: new Set() });

/** Stores what attempts show of their endpoints, and disables those that are gone or have failed for too long. */
export class EndpointHealth {
  readonly #context: Services;
  #results = noResults();

  constructor(context: Services) {
    this.#context = context;
  }

  readonly note = (claim: Claim, { attempt, end_reason }: Settlement): void => {
    if (!attempt) return;
    const id = claim.endpoint_id!;
    const { succeeded, failed, exhausted } = this.#results;
    if (attempt.succeeded) {
      const streak = failed.get(id);
      if (!succeeded.has(id) || (streak && streak.count >= OUTAGE_FAILURES))
        succeeded.set(id, { count: 0, ...streak, until: attempt.finished_at });
      failed.delete(id);
      exhausted.delete(id);
    } else if (!isTest(claim)) {
      const { count = 0, since = attempt.started_at } = failed.get(id) ?? {};
      failed.set(id, { count: count + 1, since: Math.min(since, attempt.started_at) });
      if (end_reason === 'exhausted') exhausted.add(id);
    }
  };

  /** It answered 410 to an event. If that cannot be stored now, the next 410 does it. */
  async gone(endpoint: OpenEndpoint): Promise<void> {
    await disableGone(this.#context.store.db, endpoint)
      .then((rows) => this.#announce(rows))
      .catch(this.#complain);
  }

  async tokenResult(endpoint: OpenEndpoint, error: string | null): Promise<number> {
    const { id, project_id } = endpoint;
    if (error)
      this.#context.log.warn(
        { project_id, endpoint_id: id, endpoint: endpoint.label, error },
        'An endpoint has no token, so its work waits',
      );
    return (await noteTokenError(this.#context.store.db, endpoint, error).catch(this.#complain)) ?? 0;
  }

  async write(): Promise<void> {
    const results = this.#results;
    this.#results = noResults();
    try {
      await this.#announce(await noteResults(this.#context.store.db, results));
    } catch (error) {
      // A success that was forgotten could get a working endpoint disabled.
      for (const [id, streak] of results.succeeded) this.#results.succeeded.set(id, streak);
      throw error;
    }
  }

  async #announce(disabled: DisabledEndpoint[]): Promise<void> {
    const labelOf = await readLabels(
      this.#context.store.db,
      disabled.map(({ endpoint_id }) => laneOfEndpoint(endpoint_id)),
    );
    for (const { project_id, endpoint_id, reason } of disabled)
      this.#context.log.warn(
        { project_id, endpoint_id, endpoint: labelOf(laneOfEndpoint(endpoint_id)), reason },
        'An endpoint was disabled',
      );
  }

  readonly #complain = (error: unknown) =>
    this.#context.log.warn({ error: describeError(error) }, "An endpoint's status was not stored");
}
