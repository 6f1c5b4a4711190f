import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { useApp } from '../app/context.ts';
import { moment, sentence } from './format.ts';
import { Icon } from './icon.tsx';
import { Choices } from './layout.tsx';

/** Labels by the name that the API gives each filter. `metadata` takes `key=value`. */
export type FilterLabels = Record<string, string>;

const RECENT_MINUTES = { '15 minutes': 15, hour: 60, '24 hours': 1440, '7 days': 10_080 };

const PLACEHOLDERS: Record<string, string> = {
  metadata: 'key=value',
  q: 'contains…',
  url_prefix: 'starts with…',
  logged: 'such as RETRY',
  failure_function: 'such as CALLBACK_FAIL',
};

const isTime = (name: string) => /_(after|before)$/.test(name);

/** The filters in the address, under the API's own names. */
export function useFilters(): Record<string, string> {
  const { cursor: _cursor, ...filters } = useApp().query;
  return filters;
}

export const describeFilter = (labels: FilterLabels, name: string, value: string): [string, string] => [
  labels[name] ?? (name === 'status' ? 'Status' : name),
  isTime(name) && Date.parse(value) ? moment(value) : value,
];

/** Lists print a destination as a URL, without `https://`. It must work when it is pasted as a host or as a URL. */
function filterValue(name: string, text: string): string {
  if (isTime(name)) return new Date(text).toISOString();
  const withScheme = text.includes('://') ? text : `https://${text}`;
  // Parsing would put a slash after part of a host.
  if (name === 'url_prefix') return withScheme;
  const url = URL.parse(withScheme);
  if (name === 'host' && text.includes('/')) return url?.host ?? text;
  return name === 'url' ? (url?.href ?? text) : text;
}

function AddFilter({ labels }: { labels: FilterLabels }) {
  const { go, refined } = useApp();
  const [name, setName] = useState(Object.keys(labels)[0]!);

  function add(input: HTMLInputElement): void {
    const text = input.value.trim();
    const [, key, value] = /^(.*?)\s*=\s*(.*)$/.exec(text) ?? [];
    if (name === 'metadata') go(refined({ [`metadata.${key}`]: value }));
    else go(refined({ [name]: filterValue(name, text) }));
    input.value = '';
  }

  return (
    <form
      class="joined"
      onSubmit={(event) => {
        event.preventDefault();
        add(event.currentTarget.querySelector('input')!);
      }}
    >
      <select aria-label="Filter by" value={name} onChange={({ currentTarget }) => setName(currentTarget.value)}>
        {Object.entries(labels).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <input
        id="filter"
        aria-label="Filter value"
        {...(isTime(name) ? { type: 'datetime-local', max: '9999-12-31T23:59' } : { type: 'text' })}
        placeholder={PLACEHOLDERS[name] ?? 'is exactly…'}
        pattern={name === 'metadata' ? '.+=.+' : undefined}
        autocomplete="off"
        required
      />
      <button>Filter</button>
    </form>
  );
}

/** The address gets an absolute time, so that a link and a bulk action mean the same rows later. */
function Recent({ name, verb }: { name: string; verb: string }) {
  const { go, refined } = useApp();
  return (
    <select
      aria-label={`${verb} in the last`}
      value=""
      onChange={({ currentTarget }) =>
        go(refined({ [name]: new Date(Date.now() - Number(currentTarget.value) * 60_000).toISOString() }))
      }
    >
      <option value="" disabled>
        {verb} in the last…
      </option>
      {Object.entries(RECENT_MINUTES).map(([label, minutes]) => (
        <option key={label} value={minutes}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface FilterBarProps {
  statuses: readonly string[];
  labels: FilterLabels;
  /** Controls that stand before the statuses. A `kind` is theirs to show. */
  children?: ComponentChildren;
}

export function FilterBar({ statuses, labels, children }: FilterBarProps) {
  const { refined } = useApp();
  const { status = '', kind: _kind, ...filters } = useFilters();
  const byEnd = labels.completed_after && /^(succeeded|failed|cancelled)$/.test(status);
  return (
    <div class="filters">
      <div class="filter-row">
        {children}
        {statuses.length > 0 && (
          <Choices
            name="status"
            labels={{ '': 'All', ...Object.fromEntries(statuses.map((each) => [each, sentence(each)])) }}
          />
        )}
        {labels.created_after && (
          <Recent name={byEnd ? 'completed_after' : 'created_after'} verb={byEnd ? 'Ended' : 'Created'} />
        )}
        <AddFilter labels={labels} />
      </div>
      {Object.keys(filters).length > 0 && (
        <div class="chips">
          {Object.entries(filters).map(([name, value]) => {
            const [label, shown] = describeFilter(labels, name, value);
            return (
              <a key={name} href={refined({ [name]: null })} aria-label={`Remove the filter ${label} ${shown}`}>
                <span class="muted">{label}</span> <span>{shown}</span> <Icon name="close" />
              </a>
            );
          })}
        </div>
      )}
    </div>
  );
}
