import { z } from 'zod';
import { key } from '../fields.ts';
import type { DestinationGuard } from '../guard.ts';
import { ProblemList } from '../problems.ts';
import { MINUTE, SECOND } from '../time.ts';
import { emptyListAsObject } from '../validate.ts';
import {
  catalogueInputSchema,
  type Operation,
  type OperationSettings,
  operationSettingsSchema,
} from './catalogue-schemas.ts';
import { type CatalogueTable, CRON_CALLER_PREFIX } from './catalogue.ts';
import { isMembers, type Members, readDocument } from './openapi-document.ts';
import { findOperations, type FoundOperations, type Route } from './openapi-operations.ts';

const DEFAULTS = { max_attempts: 5, timeout_seconds: 30, initial_ms: 5 * SECOND, max_ms: 5 * MINUTE };

const members = z.preprocess(emptyListAsObject, z.custom<Members>(isMembers, 'Must be an object'));
const { base_url: baseUrlSchema, openapi: sourceSchema } = catalogueInputSchema.shape;
const fieldNames = z.strictObject(
  Object.fromEntries(catalogueInputSchema.keyof().options.map((name) => [name, z.unknown().optional()])),
);

function readBaseUrl(input: unknown, guard: DestinationGuard, problems: ProblemList): string | undefined {
  const text = problems.check(baseUrlSchema, input, 'base_url');
  if (text === undefined) return undefined;
  const url = guard.checkUrl(text);
  if (typeof url === 'string') return problems.add('base_url', url);
  if (url.search || url.hash) return problems.add('base_url', 'Must not have a query or a fragment');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** With no `found`, the document was unreadable, and names cannot be judged. */
function targetProblem(id: string, found: FoundOperations | undefined): string | undefined {
  if (!found || found.targets.has(id)) return undefined;
  return found.ids.has(id) ? `${id} lacks the tag background` : `The document has no operation ${id}`;
}

function readTriggers(input: unknown, found: FoundOperations | undefined, problems: ProblemList) {
  const triggers = Object.entries(problems.check(members, input ?? {}, 'triggers') ?? {});
  return triggers.map(([caller, list]): [string, string[]] => {
    const at = `triggers.${caller}`;
    if (found && !found.ids.has(caller) && !caller.startsWith(CRON_CALLER_PREFIX)) {
      problems.add(at, `The document has no operation ${caller}. A schedule is written ${CRON_CALLER_PREFIX}<name>`);
    }
    const targets = problems.check(z.array(key), list ?? [], at) ?? [];
    targets.forEach((id, index) => {
      const problem = targetProblem(id, found);
      if (problem) problems.add(`${at}.${index}`, problem);
    });
    return [caller, targets];
  });
}

function readSettings(input: unknown, found: FoundOperations | undefined, problems: ProblemList) {
  const settings = new Map<string, OperationSettings | undefined>();
  for (const [id, given] of Object.entries(problems.check(members, input ?? {}, 'settings') ?? {})) {
    const problem = targetProblem(id, found);
    if (problem) problems.add(`settings.${id}`, problem);
    settings.set(id, problems.check(operationSettingsSchema, emptyListAsObject(given) ?? {}, `settings.${id}`));
  }
  return settings;
}

function withSettings(route: Route, settings: OperationSettings = {}): Operation {
  const initial_ms = settings.backoff?.initial_ms ?? DEFAULTS.initial_ms;
  return {
    ...route,
    max_attempts: settings.max_attempts ?? DEFAULTS.max_attempts,
    timeout_seconds: settings.timeout_seconds ?? DEFAULTS.timeout_seconds,
    backoff: { initial_ms, max_ms: settings.backoff?.max_ms ?? Math.max(initial_ms, DEFAULTS.max_ms) },
  };
}

/** Reduces the body of `PUT /v1/operations` to its table, or refuses it with every problem that it has. */
export function compileCatalogue(input: unknown, guard: DestinationGuard): CatalogueTable {
  const problems = new ProblemList();
  problems.check(fieldNames, input);
  if (!isMembers(input)) problems.throwIfAny();
  const given = input as Members;

  const baseUrl = readBaseUrl(given.base_url, guard, problems);
  const source = problems.check(sourceSchema, given.openapi, 'openapi');
  const document = source === undefined ? undefined : readDocument(source, problems);
  const found = document && findOperations(document, problems);
  const triggers = readTriggers(given.triggers, found, problems);
  const settings = readSettings(given.settings, found, problems);
  problems.throwIfAny();

  const operations = [...found!.targets].map(([id, route]) => withSettings(route!, settings.get(id)));
  return { baseUrl: baseUrl!, operations, triggers };
}
