import type { Kind } from '@sendwell/core/delivery/model';
import type { DestinationObject } from '@sendwell/core/queues/schemas';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useCounted } from '../app/use-counted.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field, ReplaceHeadersField } from '../ui/fields.tsx';
import { describeFilter } from '../ui/filter-bar.tsx';
import type { FormContent } from '../ui/form.ts';
import { plural } from '../ui/format.ts';
import { Loaded } from '../ui/states.tsx';
import { Facts } from '../ui/values.tsx';
import { apiFilter, type Filter, labelsOf } from './filters.ts';
import { isOfRun, NOUNS } from './kinds.ts';

const WORDS = {
  replay: { label: 'Replay #', done: 'Replayed #', effect: 'will be sent again, oldest first' },
  'send-now': { label: 'Send # now', done: 'Made # due now', effect: 'will stop waiting. Limits still apply' },
  cancel: { label: 'Cancel #', done: 'Cancelled #', effect: 'will be cancelled' },
  erase: {
    label: 'Erase #',
    done: 'Erased #',
    effect: 'will be deleted for good, with their replays, callbacks and responses',
  },
};

const SKIPPED = 'that had been replayed before, or cannot be';

interface DialogProps {
  action: keyof typeof WORDS;
  filter: Filter;
  /** Fields for the call's other options. */
  children?: ComponentChildren;
}

/** Counts with a dry run first. Nothing can be confirmed before the count is shown, and the call stays within it. */
function BulkDialog({ action, filter: { kind = 'all', ...filter }, children }: DialogProps) {
  const { label, done, effect } = WORDS[action];
  const many = (count: number) => plural(count, NOUNS[kind as Kind] ?? 'delivery');
  const facts = Object.entries(filter).map(([name, value]) => describeFilter(labelsOf(kind), name, value));
  const selection = { kind, ...(facts.length > 0 ? { filter: apiFilter(filter) } : { all: true }) };
  const { reading, matches, run } = useCounted(useApp().scoped(`/deliveries/${action}`), selection);

  async function submit({ values }: FormContent) {
    const { count, skipped } = await run(values);
    return `${done.replace('#', many(count))}${skipped ? `. Skipped ${many(skipped)} ${SKIPPED}` : ''}`;
  }

  return (
    <Dialog
      title={label.replace('#', 'all that match')}
      confirm={label.replace('#', matches ? many(matches) : 'them')}
      danger={action === 'cancel' || action === 'erase'}
      disabled={!matches}
      submit={submit}
    >
      <Loaded reading={reading}>
        {({ count, skipped }) => (
          <p>
            <strong>{many(count)}</strong> {effect}. Any that arrive from now on are left alone.
            {skipped ? ` It will skip ${many(skipped)} ${SKIPPED}.` : ''}
            {kind === 'all' &&
              (action === 'replay' || action === 'cancel') &&
              ' Workflow steps are left to their runs.'}
            {(kind === 'all' || isOfRun(kind)) && action === 'erase' && ' A workflow step takes its whole run with it.'}
          </p>
        )}
      </Loaded>
      {facts.length > 0 && <Facts of={Object.fromEntries(facts)} />}
      {children}
    </Dialog>
  );
}

/** Takes any host, and suggests the project's destinations. */
function HostField({ onInput }: { onInput: (host: string) => void }) {
  const { data } = useRead<Page<DestinationObject>>(useApp().scoped('/destinations', { limit: 200 }), { everyMs: 0 });
  const hosts = new Set(data?.items.flatMap(({ origin }) => URL.parse(origin)?.host ?? []));
  return (
    <div class="field">
      <label for="host">Host</label>
      <input
        id="host"
        list="hosts"
        placeholder="All hosts"
        autocomplete="off"
        onInput={({ currentTarget }) => onInput(currentTarget.value.trim())}
      />
      <datalist id="hosts">
        {[...hosts].map((host) => (
          <option key={host} value={host} />
        ))}
      </datalist>
      <small>Choose one host to replace a header, such as an expired token.</small>
    </div>
  );
}

/** The API replaces headers for one host only, so that a token never goes to a destination that it was not meant for. */
function BulkReplay({ filter }: { filter: Filter }) {
  const [host, setHost] = useState('');
  const isOneHost = Boolean(filter.host ?? filter.url ?? filter.endpoint_id);
  const takesHeaders = filter.kind !== 'job' && filter.kind !== 'alert';
  return (
    <BulkDialog action="replay" filter={host ? { ...filter, host } : filter}>
      {takesHeaders && !isOneHost && <HostField onInput={setHost} />}
      {/* The key empties the field when the host changes. */}
      {takesHeaders && (isOneHost || host) && <ReplaceHeadersField key={host} />}
      <Field
        name="rate_per_second"
        label="Deliveries a second"
        placeholder="No limit"
        hint="Spares a destination that has only just recovered."
        format="number"
        min={0.01}
        step="any"
      />
    </BulkDialog>
  );
}

/** Acts on all that a list's filter matches. It offers the actions that those rows can take. */
export function BulkActions({ filter }: { filter: Filter }) {
  const { status, kind } = filter;
  const isMixed = !status || status === 'failing';
  const mayBe = (...statuses: string[]) => isMixed || statuses.some((each) => status.includes(each));
  const [ended, waiting] = status === 'failing' ? ['failed', 'retrying'] : [status ?? 'failed', status];
  const unfinished = waiting ? { ...filter, status: waiting } : filter;
  const one = waiting?.includes(',') ? undefined : waiting;
  return (
    <>
      {mayBe('failed', 'succeeded', 'cancelled') && !isOfRun(kind) && (
        <DialogButton
          primary={status?.startsWith('fail')}
          dialog={<BulkReplay filter={{ ...filter, status: ended }} />}
        >
          Replay {ended}…
        </DialogButton>
      )}
      {mayBe('scheduled', 'retrying') && (
        <DialogButton dialog={<BulkDialog action="send-now" filter={unfinished} />}>
          Send {one ?? 'waiting'} now…
        </DialogButton>
      )}
      {mayBe('scheduled', 'retrying', 'queued', 'delivering') && !isOfRun(kind) && (
        <DialogButton dialog={<BulkDialog action="cancel" filter={unfinished} />}>
          Cancel {one ?? 'unfinished'}…
        </DialogButton>
      )}
      {/* An erasure is about somebody, so it is offered only once the list is narrowed down. */}
      {Object.keys(filter).some((name) => name !== 'status' && name !== 'kind') && (
        <DialogButton dialog={<BulkDialog action="erase" filter={filter} />}>Erase…</DialogButton>
      )}
    </>
  );
}
