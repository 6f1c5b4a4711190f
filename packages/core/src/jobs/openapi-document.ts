import { MIB } from '../bytes.ts';
import { tooLarge } from '../errors.ts';
import { ExactNumber, stringifyJson } from '../json.ts';
import { parseYaml } from '../yaml.ts';
import type { ProblemList } from '../problems.ts';

const MAX_DOCUMENT_BYTES = 5 * MIB;

const MAX_REF_HOPS = 32;
const VERSION = /^3(\.[012](\.\d+.*)?)?$/;

export type Members = Record<string, unknown>;

export const isMembers = (value: unknown): value is Members =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

function parseText(text: string, problems: ProblemList): unknown {
  const parsed = parseYaml(text);
  return 'problem' in parsed ? problems.add('openapi', parsed.problem) : parsed.value;
}

/** The document, or undefined once it is noted why it cannot be read. */
export function readDocument(source: string | Members, problems: ProblemList): Members | undefined {
  if (Buffer.byteLength(typeof source === 'string' ? source : stringifyJson(source)) > MAX_DOCUMENT_BYTES) {
    throw tooLarge('openapi: The document is larger than 5 MB');
  }
  const root = typeof source === 'string' ? parseText(source, problems) : source;
  if (root === undefined) return undefined;
  if (!isMembers(root)) return problems.add('openapi', 'Must be the OpenAPI document itself, not its name or address');
  // Unquoted in YAML, a version such as 3.1 is a number.
  const { openapi: version } = root;
  if (!((typeof version === 'string' || typeof version === 'number') && VERSION.test(String(version)))) {
    problems.add('openapi.openapi', 'Must be version 3.0, 3.1 or 3.2');
  }
  return root;
}

function pointTo(root: Members, ref: string): unknown {
  let pointer: string;
  try {
    pointer = decodeURIComponent(ref);
  } catch {
    return undefined;
  }
  let node: unknown = root;
  for (const token of pointer.split('/').slice(1)) {
    const key = token.replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) return undefined;
    node = (node as Members)[key];
  }
  return node;
}

/** Follows local `$ref`s on demand and copies nothing, so recursive or fanned-out schemas cost nothing. */
export function refFollower(root: Members, problems: ProblemList) {
  const targets = new Map<string, unknown>();
  return (start: unknown, at: string): Members | undefined => {
    let node = start;
    for (let hops = 0; hops <= MAX_REF_HOPS; hops++) {
      if (!isMembers(node)) return problems.add(at, 'Must be an object');
      const ref = node.$ref;
      if (typeof ref !== 'string') return node;
      if (!ref.startsWith('#/')) return problems.add(at, `Only local $refs are followed. Bundle this one: ${ref}`);
      if (!targets.has(ref)) targets.set(ref, pointTo(root, ref));
      node = targets.get(ref);
      if (node === undefined) return problems.add(at, `The $ref points at nothing: ${ref}`);
    }
    return problems.add(at, `The $ref is circular, or more than ${MAX_REF_HOPS} deep`);
  };
}

export type FollowRef = ReturnType<typeof refFollower>;
