import type { BulkKind, DeliveryKind } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { type BulkFlags, bulkOptions, isAboutOne, runBulk } from './bulk.ts';
import { connect } from './connection.ts';
import { define, listOptions, option, show, subcommand } from './define.ts';
import { CommandError } from './failure.ts';
import { type ListOptions, print, printList } from './output.ts';
import { headerOption } from './request-content.ts';
import { filterOptions, readFilter } from './request-filter.ts';
import { DELIVERY_COLUMNS, printDetail, printEnqueued, REQUEST_COLUMNS } from './request-views.ts';
import { decimal } from './values.ts';

type KindFlags = Partial<BulkKind>;

const KINDS = 'request, callback, job, message, message_callback, step, step_callback, alert or all';

/** The commands that `deliveries` and `requests` share. They differ in the kind that they take by default. */
export function addDeliveryCommands(parent: Command, usual: 'all' | 'request'): void {
  const kindOption = () =>
    option('--kind <kind>', `${KINDS}. Default ${usual}`, (text) => text.trim().toLowerCase().replace(/^any$/, 'all'));
  const kindOptions = () => [kindOption(), ...filterOptions()];
  const nounOf = (kind: string) => (kind === 'all' ? 'delivery' : kind.replace('_', ' '));
  const whySkipped = 'that cannot take the action';

  define<ListOptions & KindFlags>(parent, {
    usage: 'list',
    description: `List ${parent.name()}, newest first`,
    options: [...kindOptions(), ...listOptions()],
    examples: [
      '--failing',
      '--status failed --completed-after 1h',
      '--metadata order=42 --all --json',
      '--kind callback',
    ],
    run(flags) {
      const [{ deliveries }, { kind = usual }] = [connect(flags), flags];
      const filter = { ...readFilter(flags), kind: kind === 'all' ? undefined : (kind as DeliveryKind) };
      const columns = usual === 'all' ? DELIVERY_COLUMNS : REQUEST_COLUMNS;
      return printList(flags, (paging) => deliveries.list({ ...filter, ...paging }), columns);
    },
  });

  define(parent, {
    usage: 'show <id>',
    description: 'Show a delivery of any kind with its attempts',
    examples: ['req_...', 'msg_...'],
    run: async (flags, id) => show(flags, await connect(flags).deliveries.get(id), printDetail),
  });

  define<BulkFlags & KindFlags>(parent, {
    usage: 'cancel [id]',
    description: 'Cancel one delivery, or all that match a filter',
    options: bulkOptions(kindOptions()),
    examples: ['req_...', '--queue newsletter --dry-run', '--metadata user=42 --yes'],
    async run(flags, id?: string) {
      const [api, filter, kind] = [connect(flags).deliveries, readFilter(flags), flags.kind ?? usual];
      const wording = { verb: 'Cancel', done: 'Cancelled', noun: nounOf(kind), whySkipped };
      if (!isAboutOne(id, flags, filter))
        return runBulk(flags, filter, wording, (input, options) => api.cancelMany({ ...input, kind }, options));
      show(flags, await api.cancel(id), ({ status }) =>
        print(status === 'delivering' ? `${id} is being delivered, and will not be retried` : `${id} ${status}`),
      );
    },
  });

  define<BulkFlags & KindFlags & { to?: string; header?: Record<string, string> }>(parent, {
    usage: 'replay [id]',
    description: 'Replay one finished delivery, or all failed ones that match a filter',
    options: [
      option('--to <url>', 'With an id: send it to this URL instead'),
      headerOption('A header to add or replace'),
      option('--rate <per-second>', 'With a filter: spread the replays over time', decimal),
      ...bulkOptions(kindOptions()),
    ],
    examples: ['req_...', '--completed-after 1h', '--host api.example.com -H "Authorization: Bearer new" --rate 20'],
    async run(flags, id?: string) {
      const [api, filter, kind] = [connect(flags).deliveries, readFilter(flags), flags.kind ?? usual];
      const { to: url, header: headers, rate: rate_per_second, idempotencyKey } = flags;
      if (isAboutOne(id, flags, filter))
        return show(flags, await api.replay(id, { url, headers }, { idempotencyKey }), printEnqueued);
      if (url !== undefined) throw new CommandError('--to needs an id');
      const why = `that had been replayed before${kind === 'request' ? '' : ', or cannot be'}`;
      await runBulk(
        flags,
        filter,
        { verb: 'Replay', done: 'Replayed', noun: nounOf(kind), whySkipped: why },
        (input, options) => api.replayMany({ ...input, kind, headers, rate_per_second }, options),
      );
    },
  });

  define<BulkFlags & KindFlags>(parent, {
    usage: 'send-now [id]',
    description: 'Make one waiting delivery due now, or all that match a filter. Limits still apply',
    options: bulkOptions(kindOptions()),
    examples: ['req_...', '--failing --host api.example.com'],
    async run(flags, id?: string) {
      const [api, filter, kind] = [connect(flags).deliveries, readFilter(flags), flags.kind ?? usual];
      const wording = { verb: 'Bring forward', done: 'Brought forward', noun: nounOf(kind), whySkipped };
      if (!isAboutOne(id, flags, filter))
        return runBulk(flags, filter, wording, (input, options) => api.sendNowMany({ ...input, kind }, options));
      show(flags, await api.sendNow(id, { idempotencyKey: flags.idempotencyKey }), () => print(`${id} is due now`));
    },
  });

  define<BulkFlags & KindFlags>(parent, {
    usage: 'erase',
    description: 'Erase all that match a filter, with their replays, callbacks and responses',
    options: bulkOptions(kindOptions()),
    examples: ['--metadata user=42 --dry-run'],
    run(flags) {
      const [api, kind] = [connect(flags).deliveries, flags.kind ?? usual];
      const wording = { verb: 'Erase', done: 'Erased', noun: nounOf(kind) };
      return runBulk(flags, readFilter(flags), wording, (input, options) => api.eraseMany({ ...input, kind }, options));
    },
  });
}

export const addDeliveries = (program: Command) =>
  addDeliveryCommands(
    subcommand(program, 'deliveries', 'List, show, cancel, replay and send now, for every kind'),
    'all',
  );
