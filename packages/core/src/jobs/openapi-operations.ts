import { key } from '../fields.ts';
import { emptyListAsObject } from '../validate.ts';
import { operationSchema, type Operation, type QueryStyle } from './catalogue-schemas.ts';
import { isMembers, refFollower, type FollowRef, type Members } from './openapi-document.ts';
import type { ProblemList } from '../problems.ts';
import { templateProblem } from './url.ts';

const METHODS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options', 'trace', 'query'];
const MAX_ADDITIONAL_OPERATIONS = 32;
const MAX_PARAMETERS = 200;
const MAX_PARAMETER_NAME = 128;
const MAX_TARGET_PARAMETERS = 100_000;

export type Route = Pick<Operation, 'operation_id' | 'method' | 'path' | 'query'>;

export interface FoundOperations {
  /** Every operationId: any of them may enqueue. */
  ids: Set<string>;
  /** Those tagged `background`. One that has a problem maps to undefined. */
  targets: Map<string, Route | undefined>;
}

function styleOf({ style, explode }: Members): QueryStyle {
  if (style === 'deepObject') return 'deep';
  if (style === 'spaceDelimited' && explode !== true) return 'space';
  if (style === 'pipeDelimited' && explode !== true) return 'pipe';
  return explode === false ? 'comma' : 'exploded';
}

function queryStyles(list: unknown, at: string, follow: FollowRef, problems: ProblemList): [string, QueryStyle][] {
  if (list == null) return [];
  if (!Array.isArray(list) || list.length > MAX_PARAMETERS) {
    return problems.add(at, `Must be a list of at most ${MAX_PARAMETERS} parameters`) ?? [];
  }
  return list.flatMap((entry, index): [string, QueryStyle][] => {
    const parameter = follow(entry, `${at}.${index}`);
    if (parameter?.in !== 'query') return [];
    const name = typeof parameter.name === 'number' ? String(parameter.name) : parameter.name;
    if (typeof name === 'string' && name.length <= MAX_PARAMETER_NAME) return [[name, styleOf(parameter)]];
    return problems.add(`${at}.${index}.name`, `Must be text of at most ${MAX_PARAMETER_NAME} characters`) ?? [];
  });
}

/** Problems are reported only where they affect a background operation. The rest of the document is not checked. */
export function findOperations(document: Members, problems: ProblemList): FoundOperations {
  const found: FoundOperations = { ids: new Set(), targets: new Map() };
  const follow = refFollower(document, problems);
  // Many paths may refer to one path item, whose tags are then read once.
  const tagged = new Map<Members, boolean>();
  let parameterCount = 0;

  function isTarget(operation: Members): boolean {
    if (!tagged.has(operation)) {
      const isBackground = (tag: unknown) => typeof tag === 'string' && /^background$/i.test(tag);
      tagged.set(operation, [operation.tags].flat().some(isBackground));
    }
    return tagged.get(operation)!;
  }

  function routeOf(id: string, path: string, item: Members, verb: string, operation: Members): Route | undefined {
    const at = `openapi.paths.${path}`;
    const styles = new Map([
      ...queryStyles(item.parameters, `${at}.parameters`, follow, problems),
      ...queryStyles(operation.parameters, `${at}.${verb}.parameters`, follow, problems),
    ]);
    if ((parameterCount += styles.size) > MAX_TARGET_PARAMETERS) {
      problems.add('openapi.paths', `The targets have more than ${MAX_TARGET_PARAMETERS} query parameters in all`);
      problems.throwIfAny();
    }
    const pathProblem = templateProblem(path);
    if (pathProblem) problems.add(at, pathProblem);
    const method = operationSchema.shape.method.safeParse(verb.toUpperCase()).data;
    if (!method) return problems.add(`${at}.${verb}`, `A job cannot use ${verb.toUpperCase()}`);
    return { operation_id: id, method, path, query: [...styles].map(([name, style]) => ({ name, style })) };
  }

  function visit(path: string, item: Members, verb: string, operation: Members): void {
    const at = `openapi.paths.${path}.${verb}.operationId`;
    const given = typeof operation.operationId === 'number' ? String(operation.operationId) : operation.operationId;
    const target = isTarget(operation);
    const id = target ? problems.check(key, given, at) : given;
    if (typeof id !== 'string') return;
    if (found.targets.has(id) || (target && found.ids.has(id))) {
      return problems.add(at, `Another operation is also called ${id}`);
    }
    found.ids.add(id);
    if (target) found.targets.set(id, routeOf(id, path, item, verb, operation));
  }

  function additionalOf(operations: Members, path: string): [string, unknown][] {
    const entries = Object.entries(operations);
    if (entries.length <= MAX_ADDITIONAL_OPERATIONS) return entries;
    problems.add(`openapi.paths.${path}.additionalOperations`, `At most ${MAX_ADDITIONAL_OPERATIONS} operations`);
    problems.throwIfAny();
    return [];
  }

  const paths = emptyListAsObject(document.paths) ?? {};
  if (!isMembers(paths)) return problems.add('openapi.paths', 'Must be an object') ?? found;
  for (const [path, entry] of Object.entries(paths)) {
    if (path.startsWith('x-') || entry === null) continue;
    const referred = follow(entry, `openapi.paths.${path}`);
    if (!referred) continue;
    // Members beside a path item's $ref count too.
    const member = (name: string) => (entry as Members)[name] ?? referred[name];
    const usual = METHODS.map((verb): [string, unknown] => [verb, member(verb) ?? member(verb.toUpperCase())]);
    // OpenAPI 3.2 lists the operations of any other method here.
    const additional = member('additionalOperations');
    for (const [verb, given] of [...usual, ...(isMembers(additional) ? additionalOf(additional, path) : [])]) {
      const operation = given == null ? undefined : follow(given, `openapi.paths.${path}.${verb}`);
      if (operation) visit(path, { parameters: member('parameters') }, verb, operation);
    }
  }
  return found;
}
