import { describeError } from '@sendwell/core/errors';
import { isTest } from '@sendwell/core/requests/test-mark';
import { SECOND } from '@sendwell/core/time';
import type { SettlementListener } from '@sendwell/deliverer/attempt-log';
import type { DelivererContext } from '@sendwell/deliverer/context';
import type { Task } from '@sendwell/runtime/tasks';
import { endpointOfLane } from '../rules/endpoints/lane.ts';
import { readEndpointLabels } from '../store/endpoints/labels.ts';
import {
  type DisabledEndpoint,
  disableGone,
  noteResults,
  noteTokenError,
  type Results,
} from '../store/endpoints/sending.ts';
import type { OpenEndpoint } from './cache.ts';

const noResults = (): Results => ({ succeeded: new Set(), failed: new Set(), exhausted: new Set() });

/** Stores what attempts show of their endpoints, and disables those that are gone or have failed for too long. */
export class EndpointHealth implements Task {
  readonly name = 'endpoint health';
  readonly everyMs = SECOND;
  readonly #context: DelivererContext;
  #results = noResults();

  constructor(context: DelivererContext) {
    this.#context = context;
  }

  readonly listener: SettlementListener = (claim, { attempt, end_reason }) => {
    if (!claim.endpoint || !attempt) return;
    const id = endpointOfLane(claim.origin)!;
    const { succeeded, failed, exhausted } = this.#results;
    if (attempt.succeeded) {
      succeeded.add(id);
      failed.delete(id);
      exhausted.delete(id);
    } else if (!isTest(claim)) {
      failed.add(id);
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

  async run(): Promise<void> {
    const results = this.#results;
    this.#results = noResults();
    try {
      await this.#announce(await noteResults(this.#context.store.db, results));
    } catch (error) {
      // A success that was forgotten could get a working endpoint disabled.
      for (const id of results.succeeded) this.#results.succeeded.add(id);
      throw error;
    }
  }

  async #announce(disabled: DisabledEndpoint[]): Promise<void> {
    const labelOf = await readEndpointLabels(
      this.#context.store.db,
      disabled.map(({ endpoint_id }) => endpoint_id),
    );
    for (const { project_id, endpoint_id, reason } of disabled)
      this.#context.log.warn(
        { project_id, endpoint_id, endpoint: labelOf(endpoint_id), reason },
        'An endpoint was disabled',
      );
  }

  readonly #complain = (error: unknown) =>
    this.#context.log.warn({ error: describeError(error) }, "An endpoint's status was not stored");
}
