import { takesBody } from '../delivery/model.ts';
import { forbidden, invalid } from '../errors.ts';
import type { Operation } from './catalogue-schemas.ts';
import type { JobRequest } from './schemas.ts';
import { buildUrl } from './url.ts';

export const CRON_CALLER_PREFIX = 'cron:';

/** What is kept of a catalogue for enqueueing and delivery. It uses lists, because an operationId may be any text, even `__proto__`. */
export interface CatalogueTable {
  baseUrl: string;
  operations: Operation[];
  triggers: [caller: string, targets: string[]][];
}

export const NO_CATALOGUE: CatalogueTable = { baseUrl: '', operations: [], triggers: [] };

export interface ResolvedCall {
  operation: Operation;
  url: URL;
}

export class Catalogue {
  readonly baseUrl: string;
  readonly #operations: Map<string, Operation>;
  readonly #triggers: Map<string, Set<string>>;

  constructor(table: CatalogueTable) {
    this.baseUrl = table.baseUrl;
    this.#operations = new Map(table.operations.map((operation) => [operation.operation_id, operation]));
    this.#triggers = new Map(table.triggers.map(([caller, targets]) => [caller, new Set(targets)]));
  }

  /** Where a job goes, or a 422. `at` prefixes the field paths of its problems. */
  resolve(operationId: string, request: JobRequest, at = ''): ResolvedCall {
    const operation = this.#operations.get(operationId);
    if (!operation) {
      const problem = this.baseUrl
        ? `The catalogue has no operation ${operationId} tagged background`
        : 'This project has no catalogue yet: register one with PUT /v1/operations';
      throw invalid({ [`${at}operation_id`]: [problem] });
    }
    if (request.body != null && !takesBody(operation.method)) {
      throw invalid({ [`${at}request.body`]: [`${operationId} is a ${operation.method}, which takes no body`] });
    }
    return { operation, url: buildUrl(this.baseUrl, operation, request, `${at}request`) };
  }

  /** As `resolve`, and a 403 unless the trigger map lets this caller enqueue the operation. */
  admit(caller: string, operationId: string, request: JobRequest, at = ''): ResolvedCall {
    if (this.#operations.has(operationId) && !this.#triggers.get(caller)?.has(operationId)) {
      throw forbidden(`The catalogue's triggers do not let ${caller} enqueue ${operationId}`);
    }
    return this.resolve(operationId, request, at);
  }
}
