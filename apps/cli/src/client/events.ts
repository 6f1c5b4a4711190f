import type { EventDetail, EventFilter, EventSummary, EventType } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connect } from './connection.ts';
import { confirm, define, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { readJsonOption } from './input.ts';
import { type Columns, type ListOptions, plural, print, printFields, printList, tableOf, toSecond } from './output.ts';
import { idempotencyOption } from './request-content.ts';
import { createdOptions, readFilter } from './request-filter.ts';
import { printPayload, REQUEST_COLUMNS } from './request-views.ts';
import { type TimingFlags, timingOptions } from './timing-options.ts';
import { keyValuePairs } from './values.ts';

const COLUMNS: Columns<EventSummary> = {
  ID: (event) => event.id,
  CREATED: (event) => toSecond(event.created_at),
  TYPE: (event) => event.type + (event.test ? ' (a test)' : ''),
  TENANT: (event) => event.tenant,
  REQUESTS: (event) => event.request_count,
  RESULT: (event) => event.result,
};

const TYPE_COLUMNS: Columns<EventType> = { NAME: (type) => type.name, DESCRIPTION: (type) => type.description };

const filterOptions = () => [
  option('--type <type>', 'Of this type'),
  option('--tenant <tenant>', 'Of this tenant'),
  ...createdOptions(),
];

function printEvent({ requests, ...fields }: EventDetail): void {
  printFields(fields);
  if (requests.length > 0) print('');
  tableOf(REQUEST_COLUMNS)(requests);
}

function addEventTypes(program: Command): void {
  const types = subcommand(program, 'event-types', 'Describe event types for the portal');

  define<ListOptions>(types, {
    usage: 'list',
    description: 'List the described event types',
    options: listOptions(),
    examples: ['--json'],
    run: (flags) => printList(flags, (paging) => connect(flags).eventTypes.list(paging), TYPE_COLUMNS),
  });

  define<{ description?: string; example?: string }>(types, {
    usage: 'set <name>',
    description: "Replace an event type's description and example",
    options: [
      option('--description <text>', 'When such an event is sent'),
      option('--example <json>', 'An example of its data, or @file'),
    ],
    examples: [`invoice.paid --description "An invoice was paid" --example '{"id":"in_1"}'`],
    async run(flags, name) {
      const input = { description: flags.description, example: await readJsonOption(flags.example, '--example') };
      show(flags, await connect(flags).eventTypes.set(name, input));
    },
  });

  define(types, {
    usage: 'show <name>',
    description: 'Show an event type with its example',
    examples: ['invoice.paid'],
    run: async (flags, name) => show(flags, await connect(flags).eventTypes.get(name)),
  });

  define(types, {
    usage: 'delete <name>',
    description: "Delete an event type's description. Subscriptions to it stay",
    examples: ['invoice.paid'],
    run: async (flags, name) =>
      show(flags, await connect(flags).eventTypes.delete(name), () => print(`${name} deleted`)),
  });
}

interface SendFlags extends TimingFlags {
  data: string;
  tenant?: string;
  metadata?: Record<string, string>;
  concurrencyKey?: string;
  idempotencyKey?: string;
}

export function addEvents(program: Command): void {
  const events = subcommand(program, 'events', 'Send events to the endpoints that want them');

  define<SendFlags>(events, {
    usage: 'send <type>',
    description: "Send an event to its tenant's endpoints",
    options: [
      option('-d, --data <json>', 'Its data in JSON, or @file, or @- for standard input').makeOptionMandatory(),
      option('--tenant <tenant>', 'Without it, the event goes to the endpoints that have no tenant'),
      option('--metadata <key=value>', 'For your own look-ups. May be repeated', keyValuePairs),
      ...timingOptions(),
      option('--concurrency-key <key>', 'Events that share this key go to each endpoint one at a time'),
      idempotencyOption(),
    ],
    examples: [`invoice.paid --tenant acme -d '{"id":"in_42"}'`],
    async run(flags, type) {
      const event = {
        type,
        data: await readJsonOption(flags.data, '--data'),
        tenant: flags.tenant,
        metadata: flags.metadata,
        delay: flags.delay,
        scheduled_at: flags.at,
        concurrency_key: flags.concurrencyKey,
      };
      const published = await connect(flags).events.create(event, { idempotencyKey: flags.idempotencyKey });
      show(flags, published, ({ id, request_count }) => print(`${id} goes to ${plural(request_count, 'endpoint')}`));
    },
  });

  define<ListOptions & { search?: string; source?: string }>(events, {
    usage: 'list',
    description: 'List events, newest first',
    options: [
      ...filterOptions(),
      option('--source <id>', 'That this source received'),
      option('--search <text>', 'With this in its data, or this id. It needs a key with the scope payloads'),
      ...listOptions(),
    ],
    examples: ['--tenant acme --created-after 1d', '--tenant acme --search in_42'],
    run(flags) {
      const filter = { ...readFilter<EventFilter>(flags, filterOptions()), q: flags.search, source_id: flags.source };
      const columns = flags.search ? { ...COLUMNS, DATA: (event: EventSummary) => event.preview } : COLUMNS;
      return printList(flags, (paging) => connect(flags).events.list({ ...filter, ...paging }), columns);
    },
  });

  define(events, {
    usage: 'show <id>',
    description: 'Show an event with its requests',
    examples: ['evt_...'],
    run: async (flags, id) => show(flags, await connect(flags).events.get(id), printEvent),
  });

  define(events, {
    usage: 'payload <id>',
    description: "Print an event's body. It needs a key with the scope payloads",
    examples: ['evt_...'],
    run: async (flags, id) => show(flags, await connect(flags).events.payload(id), printPayload),
  });

  define<{ yes?: boolean }>(events, {
    usage: 'erase <id>',
    description: 'Erase an event with its deliveries',
    options: [yesOption()],
    examples: ['evt_... --yes'],
    async run(flags, id) {
      await confirm(flags, `Erase ${id} with its deliveries, for good`);
      show(flags, await connect(flags).events.erase(id), () => print(`${id} erased`));
    },
  });

  addEventTypes(program);
}
