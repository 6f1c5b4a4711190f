import type { ComponentChildren } from 'preact';
import { call, nullIfMissing } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { describeFilter, type FilterLabels } from '../ui/filter-bar.tsx';
import type { FormContent } from '../ui/form.ts';
import { count, plural } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { Facts } from '../ui/values.tsx';

const IDS_PER_CALL = 500;
const TIMEOUT_MS = 300_000;

const WORDS = {
  Delete: { done: 'Deleted', effect: 'will leave the dead-letter queue' },
  Replay: { done: 'Replayed', effect: 'will be replayed. Those that were replayed or deleted before are left out' },
  Cancel: { done: 'Cancelled', effect: 'will be cancelled, and cannot be replayed' },
};

/** A list whose rows can be named in bulk. */
export interface Listing {
  /** With `/ids` after it, it names all that match. */
  path: string;
  /** Filters that hold whatever the address says. */
  fixed?: Record<string, string>;
  noun: string;
  labels: FilterLabels;
  filter: Record<string, string>;
}

interface Props {
  listing: Listing;
  verb: keyof typeof WORDS;
  path: string;
  /** What is lost by it. */
  warning?: string;
  /** Fields for the options of a replay. */
  children?: ComponentChildren;
}

type Result = { deleted?: number; cancelled?: number; responses?: unknown[]; workflowRuns?: unknown[] };

/** Reads the ids of all that match, and then acts on just those. An id that has been dealt with is passed over. */
export function ByIds({ listing, verb, path, warning, children }: Props) {
  const { path: list, fixed, noun, labels, filter } = listing;
  const { scoped } = useApp();
  const reading = useRead<{ ids: string[]; has_more: boolean }>(scoped(`${list}/ids`, { ...filter, ...fixed }), {
    everyMs: 0,
  });
  const ids = reading.data?.ids ?? [];
  const facts = Object.entries(filter).map(([name, value]) => describeFilter(labels, name, value));

  async function submit({ values }: FormContent) {
    let done = 0;
    // Oldest first, which keeps the order of what is sent again.
    for (let end = ids.length; end > 0; end -= IDS_PER_CALL) {
      const part = ids.slice(Math.max(0, end - IDS_PER_CALL), end);
      const body = verb === 'Cancel' ? { ids: part } : { dlqIds: part, options: children ? values : undefined };
      const result = await call<Result>(verb === 'Delete' ? 'DELETE' : 'POST', scoped(path), {
        body,
        timeoutMs: TIMEOUT_MS,
      })
        .catch(nullIfMissing)
        .catch((error: Error) => {
          throw done > 0 ? new Error(`${WORDS[verb].done} ${plural(done, noun)}, and then: ${error.message}`) : error;
        });
      done += result?.deleted ?? result?.cancelled ?? (result?.responses ?? result?.workflowRuns)?.length ?? 0;
    }
    const rest = ids.length - done;
    return `${WORDS[verb].done} ${plural(done, noun)}${rest ? `. Skipped ${count(rest)} that no longer needed it` : ''}`;
  }

  return (
    <Dialog
      title={`${verb} ${noun}s`}
      confirm={`${verb} ${ids.length > 0 ? plural(ids.length, noun) : `${noun}s`}`}
      danger={verb === 'Delete' || verb === 'Cancel'}
      disabled={ids.length === 0}
      submit={submit}
    >
      <Loaded reading={reading}>
        {({ has_more }) => (
          <p>
            <strong>{plural(ids.length, noun)}</strong> {WORDS[verb].effect}. Any that arrive from now on are left
            alone.
            {has_more && ' These are the newest. More match, so do this again for the rest.'}
          </p>
        )}
      </Loaded>
      {warning && <p>{warning}</p>}
      {facts.length > 0 && <Facts of={Object.fromEntries(facts)} />}
      {children}
    </Dialog>
  );
}

export const BulkButton = ({ which = 'all', ...props }: Props & { which?: string }) => (
  <DialogButton dialog={<ByIds {...props} />}>
    {props.verb} {which}…
  </DialogButton>
);
