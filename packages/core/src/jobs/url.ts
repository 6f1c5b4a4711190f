import { isStorable } from '../fields.ts';
import { MAX_URL_BYTES } from '../guard.ts';
import { ExactNumber } from '../json.ts';
import type { Operation, QueryStyle } from './catalogue-schemas.ts';
import { ProblemList } from '../problems.ts';
import type { JobRequest } from './schemas.ts';

const PLACEHOLDER = /\{([^{}/]+)\}/g;
// Also between encoded slashes, which some proxies decode before they resolve dots.
const DOT_SEGMENT = /(?:^|\/|%2f|%5c)(?:\.|%2e){1,2}(?:$|\/|%2f|%5c)/i;
const DELIMITERS: Partial<Record<QueryStyle, string>> = { comma: ',', space: '%20', pipe: '%7C' };
const NOT_SCALAR = 'Must be text, a number or a boolean';

/** Why this path template cannot be a job's route. */
export function templateProblem(template: string): string | undefined {
  if (template.length > MAX_URL_BYTES) return 'A path is at most 8 KB';
  if (!template.startsWith('/')) return 'A path must start with /';
  const literal = template.replace(PLACEHOLDER, 'x');
  if (/[{}]/.test(literal)) return 'A path parameter must be written {name}';
  if (/[?#\\\s\p{Cc}]/u.test(literal) || !isStorable(template)) {
    return 'A path must not hold ?, #, a backslash, white space or a control character';
  }
  return DOT_SEGMENT.test(literal) ? 'A path must not have . or .. as a segment' : undefined;
}

function encodeScalar(value: unknown): string | undefined {
  const isScalar =
    typeof value === 'string' ||
    typeof value === 'number' ||
    typeof value === 'boolean' ||
    value instanceof ExactNumber;
  return isScalar ? encodeURIComponent(value.toString()) : undefined;
}

function fillSegment(segment: string, values: Record<string, unknown>, at: string, problems: ProblemList): string {
  let lastName: string | undefined;
  const filled = segment.replace(PLACEHOLDER, (_placeholder, name: string) => {
    lastName = name;
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    const encoded = encodeScalar(value);
    if (!encoded) problems.add(`${at}.${name}`, value == null || value === '' ? 'Required by the path' : NOT_SCALAR);
    return encoded ?? '';
  });
  // No encoding hides a dot segment from a URL parser, so it is refused.
  if (DOT_SEGMENT.test(filled)) problems.add(`${at}.${lastName}`, 'Must not be or hold a . or .. path segment');
  return filled;
}

/** The `name=value` pairs of one query parameter. An undeclared list repeats its name; an object uses brackets. */
function queryPairs(name: string, value: unknown, style: QueryStyle | undefined, refuse: () => undefined): string[] {
  if (value == null) return [];
  const encode = (each: unknown) => encodeScalar(each) ?? refuse() ?? '';
  if (typeof value !== 'object' || value instanceof ExactNumber) return [`${encode(name)}=${encode(value)}`];

  const isList = Array.isArray(value);
  const entries = Object.entries(value).filter(([, member]) => member !== null);
  const delimiter = style && DELIMITERS[style];
  if (delimiter) {
    const parts = isList ? entries.map(([, member]): unknown => member) : entries.flat();
    return parts.length > 0 ? [`${encode(name)}=${parts.map(encode).join(delimiter)}`] : [];
  }
  return entries.flatMap(([key, member]) => {
    if (isList) return `${encode(name)}=${encode(member)}`;
    return queryPairs(style === 'exploded' ? key : `${name}[${key}]`, member, 'deep', refuse);
  });
}

/** Values are encoded into their own segment or parameter, so none can reach the host or the rest of the route. */
export function buildUrl(
  baseUrl: string,
  route: Pick<Operation, 'path' | 'query'>,
  request: JobRequest,
  at: string,
): URL {
  const problems = new ProblemList();
  const path = route.path
    .split('/')
    .map((segment) => fillSegment(segment, request.path_params ?? {}, `${at}.path_params`, problems))
    .join('/');
  const pairs = Object.entries(request.query ?? {}).flatMap(([name, value]) => {
    const style = route.query.find((parameter) => parameter.name === name)?.style;
    const refuse = () => problems.add(`${at}.query.${name}`, 'A list may hold only text, numbers and booleans');
    return queryPairs(name, value, style, refuse);
  });
  const url = new URL(baseUrl + path + (pairs.length > 0 ? `?${pairs.join('&')}` : ''));
  if (url.href.length > MAX_URL_BYTES) problems.add(at, 'Makes a URL longer than 8 KB');
  problems.throwIfAny();
  return url;
}
