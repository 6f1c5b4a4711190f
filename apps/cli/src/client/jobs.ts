import { randomUUID } from 'node:crypto';
import type { ChildJobInput, Job, JobFilter, RootJobInput } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { type BulkFlags, bulkOptions, isAboutOne, runBulk } from './bulk.ts';
import { connect } from './connection.ts';
import { define, listOptions, option, show, subcommand } from './define.ts';
import { CommandError } from './failure.ts';
import { readJsonOption } from './input.ts';
import { type Columns, type ListOptions, plural, print, printList, toSecond } from './output.ts';
import { type ContentFlags, dataOption, idempotencyOption, orderingOptions } from './request-content.ts';
import { createdOptions, readFilter } from './request-filter.ts';
import { describeWaiting, printWithAttempts } from './request-views.ts';
import { type TimingFlags, timingOptions } from './timing-options.ts';
import { keyValuePairs, milliseconds } from './values.ts';

interface EnqueueFlags extends TimingFlags, Pick<ContentFlags, 'data' | 'priority' | 'dedupeKey' | 'concurrencyKey'> {
  param?: Record<string, string>;
  query?: Record<string, string>;
  caller?: string;
  user?: string;
  parent?: string;
  idempotencyKey?: string;
}

const COLUMNS: Columns<Job> = {
  ID: (job) => job.id,
  STATUS: (job) => job.status,
  OPERATION: (job) => job.operation_id,
  USER: (job) => job.user_id,
  'RUN AT': (job) => toSecond(job.run_at),
  ATTEMPT: (job) => `${job.attempt}/${job.max_attempts}`,
  REASON: (job) => job.result?.terminal_reason,
  CHAIN: (job) => job.original_request_id,
};

const jobFilterOptions = () => [
  option('--status <status>', 'pending, running, retrying, succeeded, dead or cancelled'),
  option('--operation-id <id>', 'Of this operation'),
  option('--user-id <id>', 'For this user'),
  option('--original-request-id <id>', 'In this chain'),
  option('--parent-job-id <id>', 'Children of this job'),
  option('--schedule-id <id>', 'Made by this schedule'),
  option('--api-key-id <id>', 'Created with this API key'),
  ...createdOptions(),
];

function readOrigin({ parent, caller, user, idempotencyKey }: EnqueueFlags) {
  if (parent !== undefined) return { parent_job_id: parent };
  if (caller === undefined || user === undefined) throw new CommandError('Give --caller and --user, or --parent');
  // A repeat under an idempotency key must send the same input.
  const request_id = idempotencyKey ?? randomUUID();
  return { enqueued_by_operation_id: caller, authority: { kind: 'request', user_id: user, request_id } as const };
}

async function readJob(operation_id: string, flags: EnqueueFlags): Promise<RootJobInput | ChildJobInput> {
  return {
    operation_id,
    ...readOrigin(flags),
    request: { path_params: flags.param, query: flags.query, body: await readJsonOption(flags.data, '--data') },
    run_at: flags.at,
    delay_ms: flags.delay === undefined ? undefined : milliseconds(flags.delay),
    priority: flags.priority,
    dedupe_key: flags.dedupeKey,
    concurrency_key: flags.concurrencyKey,
  };
}

const printState = ({ job, deduped }: { job: Job; deduped?: boolean }) =>
  print(`${job.id} ${job.status}${deduped ? ' (its dedupe key matched, so this is the earlier job, updated)' : ''}`);

export function addJobs(program: Command): void {
  const jobs = subcommand(program, 'jobs', "Enqueue and manage calls to your own service's operations");

  define<ListOptions>(jobs, {
    usage: 'list',
    description: 'List jobs, newest first',
    options: [...jobFilterOptions(), ...listOptions()],
    examples: ['--status dead --created-after 1d'],
    run(flags) {
      const filter = readFilter<JobFilter>(flags, jobFilterOptions());
      return printList(flags, (paging) => connect(flags).jobs.list({ ...filter, ...paging }), COLUMNS);
    },
  });

  define(jobs, {
    usage: 'show <id>',
    description: 'Show a job with its attempts',
    examples: ['job_...'],
    run: async (flags, id) =>
      show(flags, await connect(flags).jobs.get(id), ({ job, attempts, waiting, ...more }) =>
        printWithAttempts({ ...job, ...more, waiting: describeWaiting(waiting) }, attempts),
      ),
  });

  define<EnqueueFlags>(jobs, {
    usage: 'enqueue <operation>',
    description: 'Start a chain, or add a child to one',
    options: [
      option('--caller <operation>', "The operation that enqueues it, as the catalogue's triggers allow"),
      option('--user <id>', 'The user that it acts for'),
      option('--parent <id>', 'In place of those two: the job whose child it is').conflicts(['caller', 'user']),
      option('--param <key=value>', 'A path parameter. May be repeated', keyValuePairs),
      option('--query <key=value>', 'A query parameter. May be repeated', keyValuePairs),
      dataOption(),
      ...timingOptions(),
      ...orderingOptions(),
      idempotencyOption(),
    ],
    examples: [`parseFile --caller startImport --user 42 --param file_id=7 -d '{"strict":true}'`],
    async run(flags, operation) {
      const [api, job] = [connect(flags).jobs, await readJob(operation, flags)];
      show(flags, await api.enqueue(job, { idempotencyKey: flags.idempotencyKey }), printState);
    },
  });

  for (const [action, description, wording] of [
    [
      'retry',
      'Run a dead or cancelled job again, or all dead ones that match a filter',
      { verb: 'Retry', done: 'Retried', whySkipped: 'whose dedupe key a live job holds' },
    ],
    ['cancel', 'Cancel a pending or retrying job, or all that match a filter', { verb: 'Cancel', done: 'Cancelled' }],
  ] as const) {
    define<BulkFlags>(jobs, {
      usage: `${action} [id]`,
      description,
      options: bulkOptions(jobFilterOptions()),
      examples: ['job_...', '--operation-id parseFile --dry-run'],
      async run(flags, id?: string) {
        const [api, filter] = [connect(flags).jobs, readFilter<JobFilter>(flags, jobFilterOptions())];
        if (isAboutOne(id, flags, filter))
          return show(flags, await api[action](id, { idempotencyKey: flags.idempotencyKey }), printState);
        await runBulk(flags, filter, { ...wording, noun: 'job' }, (...call) => api[`${action}Many`](...call));
      },
    });
  }

  define(jobs, {
    usage: 'cancel-chain <original-request-id>',
    description: "Cancel a chain's waiting jobs, and refuse new children",
    examples: ['import-7'],
    run: async (flags, id) =>
      show(flags, await connect(flags).jobs.cancelChain(id), ({ count, running }) =>
        print(
          `Cancelled ${plural(count, 'job')}${running > 0 ? `. ${running} still running will not be retried` : ''}`,
        ),
      ),
  });
}
