import type { z } from 'zod';
import { invalid, type Problems } from './errors.ts';

const MAX_PROBLEMS = 100;

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a JSON object',
  record: 'a JSON object',
};

/** Plain words for a value of the wrong type, where its schema has no message of its own. */
const WORDING: z.core.ParseContext<z.core.$ZodIssue> = {
  error(issue) {
    if (issue.code !== 'invalid_type') return undefined;
    return issue.input == null ? 'Required' : `Must be ${TYPES[issue.expected] ?? issue.expected}`;
  },
};

function* problemsOf(issues: z.core.$ZodIssue[], root: string): Generator<[string, string]> {
  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) yield [[...issue.path, key].join('.'), 'Unknown field'];
    } else if (issue.code === 'invalid_key') {
      yield [issue.path.join('.'), issue.issues[0]?.message ?? issue.message];
    } else {
      yield [issue.path.join('.') || root, issue.message];
    }
  }
}

const isEmptyList = (value: unknown) => Array.isArray(value) && value.length === 0;

/** PHP writes an empty map as `[]`. */
export const emptyListAsObject = (value: unknown) => (isEmptyList(value) ? {} : value);

/** Puts `{}` in place of each `[]` that was refused, and says whether there was one. */
function replaceEmptyLists(value: unknown, issues: z.core.$ZodIssue[]): boolean {
  type Members = Record<PropertyKey, unknown> | undefined;
  let replaced = false;
  for (const issue of issues) {
    if (issue.code !== 'invalid_type' || !['object', 'record'].includes(issue.expected)) continue;
    const parent = issue.path.slice(0, -1).reduce((node, key) => node?.[key] as Members, value as Members);
    const key = issue.path.at(-1);
    if (parent && key !== undefined && isEmptyList(parent[key])) {
      parent[key] = {};
      replaced = true;
    }
  }
  return replaced;
}

/** `safeParse`, which also takes `[]` for an empty object inside the value. Valid input pays nothing for that. */
function parseInput<Schema extends z.ZodType>(schema: Schema, value: unknown) {
  const result = schema.safeParse(value, WORDING);
  return !result.success && replaceEmptyLists(value, result.error.issues) ? schema.safeParse(value, WORDING) : result;
}

/** The parsed value, or a 422 whose details are keyed by field path. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, root = 'json'): z.output<Schema> {
  const result = parseInput(schema, value);
  if (result.success) return result.data;
  const problems = new Map<string, string[]>();
  for (const [path, message] of problemsOf(result.error.issues, root)) {
    problems.set(path, [...(problems.get(path) ?? []), message]);
    if (problems.size === MAX_PROBLEMS) break;
  }
  throw invalid(Object.fromEntries(problems) satisfies Problems);
}
