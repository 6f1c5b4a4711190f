import type { z } from 'zod';
import { invalid, type Problems } from './errors.ts';

const MAX_PROBLEMS = 100;

function* problemsOf(issues: z.core.$ZodIssue[], root: string): Generator<[string, string]> {
  for (const issue of issues) {
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) yield [[...issue.path, key].join('.'), 'Unknown field'];
    } else if (issue.code === 'invalid_key') {
      yield [issue.path.join('.'), issue.issues[0]?.message ?? issue.message];
    } else {
      const missing = issue.code === 'invalid_type' && issue.message.endsWith('received undefined');
      yield [issue.path.join('.') || root, missing ? 'Required' : issue.message];
    }
  }
}

/** The parsed value, or a 422 whose details are keyed by field path. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, root = 'json'): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = new Map<string, string[]>();
  for (const [path, message] of problemsOf(result.error.issues, root)) {
    problems.set(path, [...(problems.get(path) ?? []), message]);
    if (problems.size === MAX_PROBLEMS) break;
  }
  throw invalid(Object.fromEntries(problems) satisfies Problems);
}
