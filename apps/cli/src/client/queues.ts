import type { Backlog, Destination, Queue } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { define, listOptions, show, subcommand } from './define.ts';
import { type LimitFlags, limitOptions, readLimits } from './limit-options.ts';
import { type Columns, type ListOptions, print, printList, tableOf } from './output.ts';

const count = (state: keyof Backlog['counts']) => (backlog: Backlog) =>
  `${backlog.counts[state]}${backlog.counts_capped ? '+' : ''}`;

const BACKLOG_COLUMNS: Columns<Backlog> = {
  SCHEDULED: count('scheduled'),
  QUEUED: count('queued'),
  DELIVERING: count('delivering'),
  'OLDEST DUE': ({ oldest_due_age_seconds: age }) => (age === null ? null : `${Math.round(age)}s`),
};

const QUEUE_COLUMNS: Columns<Queue> = {
  NAME: (queue) => queue.name,
  STATE: (queue) => (queue.paused ? 'paused' : 'active'),
  PARALLELISM: (queue) => queue.parallelism,
  RATE: (queue) => queue.rate && `${queue.rate.limit}/${queue.rate.period_seconds}s`,
  ORDERED: (queue) => (queue.ordered ? 'yes' : 'no'),
  ...BACKLOG_COLUMNS,
  'FINISHED/S': (queue) => queue.finished_per_second,
  LEFT: ({ seconds_left: left, counts_capped }) => (left ? `${left}s${counts_capped ? '+' : ''}` : null),
};

const DESTINATION_COLUMNS: Columns<Destination> = {
  ORIGIN: (destination) => destination.origin,
  HEALTH: (destination) => destination.health,
  ...BACKLOG_COLUMNS,
  'LAST STATUS': (destination) => destination.last_response_status,
  'LAST ERROR': (destination) => destination.last_error,
};

const printQueue = (queue: Queue) => tableOf(QUEUE_COLUMNS)([queue]);

export function addQueues(program: Command): void {
  const queues = subcommand(program, 'queues', 'Limit, pause and inspect queues');

  define<ListOptions>(queues, {
    usage: 'list',
    description: 'List queues with their limits and backlogs',
    options: listOptions(),
    examples: ['--json'],
    run: (flags) => printList(flags, (paging) => connect(flags).queues.list(paging), QUEUE_COLUMNS),
  });

  define<LimitFlags>(queues, {
    usage: 'set <name>',
    description: "Change a queue's limits, and keep those that are not given",
    options: limitOptions(),
    examples: ['mail --parallelism 5 --rate 100/m', 'mail --rate none'],
    async run(flags, name) {
      show(flags, await connect(flags).queues.set(name, readLimits(flags)), printQueue);
    },
  });

  for (const [word, method, description] of [
    ['show', 'get', 'Show a queue'],
    ['pause', 'pause', 'Hold back deliveries. Requests are still accepted'],
    ['resume', 'resume', 'Deliver again'],
  ] as const) {
    define(queues, {
      usage: `${word} <name>`,
      description,
      examples: ['mail'],
      run: async (flags, name) => show(flags, await connect(flags).queues[method](name), printQueue),
    });
  }

  define(queues, {
    usage: 'delete <name>',
    description: 'Delete a queue that has no unfinished work',
    examples: ['mail'],
    run: async (flags, name) => show(flags, await connect(flags).queues.delete(name), () => print(`${name} deleted`)),
  });

  define<ListOptions>(program, {
    usage: 'destinations',
    description: 'Show the health and backlog of each destination',
    options: listOptions(),
    examples: ['--json'],
    run: (flags) => printList(flags, (paging) => connect(flags).destinations.list(paging), DESTINATION_COLUMNS),
  });
}
