import { CORE_SCHEMA, load, mergeTag } from 'js-yaml';
import { MIB } from './bytes.ts';

const MAX_EXPANDED_SIZE = 10 * MIB;
const MAX_MERGED_KEYS = 200_000;

/** Aliases share their target, so parsing is cheap; this walks them as copies and gives up at the limit. */
function expandsTooFar(root: unknown): boolean {
  let size = 0;
  const waiting = [root];
  while (waiting.length > 0 && size <= MAX_EXPANDED_SIZE) {
    const node = waiting.pop();
    if (typeof node === 'string') size += node.length;
    if (typeof node !== 'object' || node === null) continue;
    if (!Array.isArray(node)) size += Object.keys(node).reduce((sum, key) => sum + key.length, 0);
    for (const member of Array.isArray(node) ? (node as unknown[]) : Object.values(node)) {
      // About what JSON spends on quotes and a comma, so that empty members count too.
      size += 3;
      waiting.push(member);
    }
  }
  return size > MAX_EXPANDED_SIZE;
}

/** JSON text is YAML too. */
export function parseYaml(text: string): { value: unknown } | { problem: string } {
  let value: unknown;
  try {
    value = load(text, { schema: CORE_SCHEMA.withTags(mergeTag), maxTotalMergeKeys: MAX_MERGED_KEYS });
  } catch (error) {
    return { problem: `Not valid JSON or YAML: ${(error as Error).message.split('\n', 1)[0]}` };
  }
  return expandsTooFar(value) ? { problem: 'Its YAML aliases expand to more than 10 MB' } : { value };
}
