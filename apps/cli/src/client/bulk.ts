import type { BulkResult } from '@sendwell/sdk/index';
import type { Option } from 'commander';
import { confirm, type Flags, option, show, yesOption } from './define.ts';
import { CommandError } from './failure.ts';
import { plural, print } from './output.ts';
import { idempotencyOption } from './request-content.ts';

export interface BulkFlags extends Flags {
  all?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  idempotencyKey?: string;
  rate?: number;
}

export const bulkOptions = (filters: Option[]) => [
  ...filters,
  option('--all', 'Use no filter'),
  option('--dry-run', 'Only count'),
  yesOption(),
  idempotencyOption(),
];

/** Whether the command is about one delivery. Options that would then be ignored are refused. */
export function isAboutOne(id: string | undefined, flags: BulkFlags, filter: object): id is string {
  if (id === undefined) return false;
  if (Object.keys(filter).length === 0 && !flags.all && !flags.dryRun && flags.rate === undefined) return true;
  throw new CommandError('With an id, give no filter, --all, --dry-run or --rate');
}

type Result = BulkResult & { skipped?: number };

interface Wording {
  verb: string;
  done: string;
  noun: string;
  /** Follows the number of those that were skipped. */
  whySkipped?: string;
}

interface Selection<Filter> {
  filter: Filter;
  all?: boolean;
  dry_run?: boolean;
  counted?: string;
}

/** Counts and asks first, unless told not to. `counted` then limits the call to what was counted. */
export async function runBulk<Filter extends object>(
  flags: BulkFlags,
  filter: Filter,
  { verb, done, noun, whySkipped }: Wording,
  call: (input: Selection<Filter>, options?: { idempotencyKey?: string }) => Promise<Result>,
): Promise<void> {
  if (Object.keys(filter).length === 0 && !flags.all) throw new CommandError('Give an id, a filter or --all');
  const input: Selection<Filter> = { filter, all: flags.all };
  const counting = (count: number) => plural(count, noun).replace(/ys$/, 'ies');
  const describe = (words: string, { count, skipped }: Result) =>
    `${words} ${counting(count)}${skipped ? `, skipping ${counting(skipped)} ${whySkipped}` : ''}`;
  const report = (result: Result, words: string) => show(flags, result, () => print(describe(words, result)));
  if (flags.dryRun || !flags.yes) {
    const { counted, ...tally } = await call({ ...input, dry_run: true });
    if (flags.dryRun) return report(tally, `Would ${verb.toLowerCase()}`);
    if (tally.count === 0) return report({ ...tally, dry_run: false }, done);
    await confirm(flags, describe(verb, tally));
    input.counted = counted;
  }
  report(await call(input, { idempotencyKey: flags.idempotencyKey }), done);
}
