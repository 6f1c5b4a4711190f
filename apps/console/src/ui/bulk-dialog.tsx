import type { ComponentChildren } from 'preact';
import { useApp } from '../app/context.ts';
import { useCounted } from '../app/use-counted.ts';
import { Dialog } from './dialog.tsx';
import { describeFilter, type FilterLabels } from './filter-bar.tsx';
import type { FormContent } from './form.ts';
import { plural } from './format.ts';
import { Loaded } from './states.tsx';
import { Facts } from './values.tsx';

const WORDS = {
  cancel: { verb: 'Cancel', done: 'Cancelled', effect: 'will be cancelled', whySkipped: '' },
  replay: {
    verb: 'Replay',
    done: 'Replayed',
    effect: 'will be sent again, in the same order, each with a new id',
    whySkipped: 'that had been replayed before',
  },
  retry: { verb: 'Retry', done: 'Retried', effect: 'will run again', whySkipped: 'whose dedupe key a live job holds' },
};

interface Props {
  /** The call goes to this path, followed by the action. */
  path: string;
  action: keyof typeof WORDS;
  noun: string;
  /** For `/deliveries`, the kind of delivery. */
  kind?: string;
  filter: Record<string, string>;
  labels: FilterLabels;
  /** Fields for the call's other options. */
  children?: ComponentChildren;
}

/** Counts with a dry run first. Nothing can be confirmed before the count is shown, and the call stays within it. */
export function BulkDialog({ path, action, noun, kind, filter, labels, children }: Props) {
  const { verb, done, effect, whySkipped } = WORDS[action];
  const route = useApp().scoped(`${path}/${action}`);
  const facts = Object.entries(filter).map(([name, value]) => describeFilter(labels, name, value));
  const selection = { kind, ...(facts.length > 0 ? { filter } : { all: true }) };
  const { reading, matches, run } = useCounted(route, selection);

  async function submit({ values }: FormContent) {
    const { count, skipped } = await run(values);
    return `${done} ${plural(count, noun)}${skipped ? `. Skipped ${plural(skipped, noun)} ${whySkipped}` : ''}`;
  }

  return (
    <Dialog
      title={`${verb} ${noun}s`}
      confirm={`${verb} ${matches ? plural(matches, noun) : `${noun}s`}`}
      danger={action === 'cancel'}
      disabled={!matches}
      submit={submit}
    >
      <Loaded reading={reading}>
        {({ count, skipped }) => (
          <p>
            <strong>{plural(count, noun)}</strong> {effect}. Any that arrive from now on are left alone.
            {skipped && whySkipped ? ` It will skip ${plural(skipped, noun)} ${whySkipped}.` : ''}
          </p>
        )}
      </Loaded>
      {facts.length > 0 && <Facts of={Object.fromEntries(facts)} />}
      {children}
    </Dialog>
  );
}
