import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Field, HeadersField } from '../ui/fields.tsx';
import { describeFilter } from '../ui/filter-bar.tsx';
import { plural } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { Facts } from '../ui/values.tsx';
import { KINDS } from './kinds.ts';

type Filter = Record<string, string>;
type Counted = { count: number; skipped?: number };

/** Counts with a dry run first. Nothing can be confirmed before the count is shown. */
function useBulk(action: 'replay' | 'cancel', filter: Filter) {
  const path = useApp().scoped(`/requests/${action}`);
  const selection = Object.keys(filter).length > 0 ? { filter } : { all: true };
  const reading = useRead(path, {
    everyMs: 0,
    load: (signal) => call<Counted>('POST', path, { body: { ...selection, dry_run: true }, signal }),
  });
  const facts = Object.entries(filter).map(([name, value]) => describeFilter(KINDS.req.filters, name, value));
  return {
    reading,
    matches: reading.data?.count,
    filters: facts.length > 0 && <Facts of={Object.fromEntries(facts)} />,
    run: (options: object) => call<Counted>('POST', path, { body: { ...selection, ...options }, timeoutMs: 600_000 }),
  };
}

const describeSkipped = (verb: string, skipped: number) =>
  `${verb} ${plural(skipped, 'request')} that had been replayed before`;

export function BulkReplay({ filter }: { filter: Filter }) {
  const { report } = useApp();
  const { reading, matches, filters, run } = useBulk('replay', filter);
  return (
    <Dialog
      title="Replay requests"
      confirm={matches ? `Replay ${plural(matches, 'request')}` : 'Replay'}
      disabled={!matches}
      submit={async ({ values }) => {
        const { count, skipped } = await run(values);
        report(`Replayed ${plural(count, 'request')}${skipped ? `. ${describeSkipped('Skipped', skipped)}` : ''}`);
      }}
    >
      <Loaded reading={reading}>
        {({ count, skipped }) => (
          <p>
            <strong>{plural(count, 'request')}</strong> will be sent again, in the same order, each with a new id.
            {skipped ? ` ${describeSkipped('It will skip', skipped)}.` : ''}
          </p>
        )}
      </Loaded>
      {filters}
      <Field
        name="rate_per_second"
        label="Requests a second"
        placeholder="No limit"
        hint="Spares a destination that has only just recovered."
        format="number"
        min={0.01}
        step="any"
      />
      {(filter.host || filter.url) && <HeadersField label="Replace headers" />}
    </Dialog>
  );
}

export function BulkCancel({ filter }: { filter: Filter }) {
  const { report } = useApp();
  const { reading, matches, filters, run } = useBulk('cancel', filter);
  return (
    <Dialog
      title="Cancel requests"
      confirm={matches ? `Cancel ${plural(matches, 'request')}` : 'Cancel requests'}
      danger
      disabled={!matches}
      submit={async () => report(`Cancelled ${plural((await run({})).count, 'request')}`)}
    >
      <Loaded reading={reading}>
        {({ count }) => (
          <p>
            <strong>{plural(count, 'request')}</strong> will be cancelled
            {filters ? '.' : ': all that this project has not finished.'}
          </p>
        )}
      </Loaded>
      {filters}
    </Dialog>
  );
}
