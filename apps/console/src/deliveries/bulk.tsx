import type { RequestStatus, RequestSummary } from '@sendwell/core/requests/objects';
import { useState } from 'preact/hooks';
import { BulkDialog } from '../ui/bulk-dialog.tsx';
import { DialogButton } from '../ui/buttons.tsx';
import { Field, ReplaceHeadersField, Select } from '../ui/fields.tsx';
import { useFilters } from '../ui/filter-bar.tsx';
import type { Kind } from './kinds.ts';

const UNFINISHED: RequestStatus[] = ['scheduled', 'queued', 'delivering'];
export const STATUSES: RequestStatus[] = ['failed', ...UNFINISHED, 'succeeded', 'cancelled'];

interface Props {
  kind: Kind;
  /** The rows in view. */
  rows: RequestSummary[];
}

const selecting = ({ name, noun, filters }: Kind) => ({ path: '/deliveries', kind: name, noun, labels: filters });

/** The API replaces headers for one host only, so that a token never goes to a destination that it was not meant for. */
function BulkReplay({ kind, rows, filter }: Props & { filter: Record<string, string> }) {
  const [host, setHost] = useState('');
  const isOneHost = Boolean(filter.host ?? filter.url ?? filter.endpoint_id);
  const hosts = Object.fromEntries(rows.map(({ url }) => new URL(url).host).map((each) => [each, each]));
  return (
    <BulkDialog {...selecting(kind)} action="replay" filter={host ? { ...filter, host } : filter}>
      {!isOneHost && (
        <Select
          label="Host"
          options={{ '': 'All hosts', ...hosts }}
          hint="Choose one host to replace a header, such as an expired token."
          onChange={setHost}
        />
      )}
      {(isOneHost || host) && <ReplaceHeadersField />}
      <Field
        name="rate_per_second"
        label="Requests a second"
        placeholder="No limit"
        hint="Spares a destination that has only just recovered."
        format="number"
        min={0.01}
        step="any"
      />
    </BulkDialog>
  );
}

export function BulkActions({ kind, rows }: Props) {
  const filter = useFilters();
  const chosen = STATUSES.filter((status) => filter.status?.toLowerCase().includes(status));
  const unfinished = chosen.filter((status) => UNFINISHED.includes(status));
  return (
    <>
      {(chosen.length === 0 || unfinished.length > 0) && (
        <DialogButton dialog={<BulkDialog {...selecting(kind)} action="cancel" filter={filter} />}>
          Cancel {unfinished.join(' and ') || 'unfinished'}…
        </DialogButton>
      )}
      {unfinished.length === 0 && (
        <DialogButton
          primary={filter.status === 'failed'}
          dialog={<BulkReplay kind={kind} rows={rows} filter={{ status: 'failed', ...filter }} />}
        >
          Replay {chosen.join(' and ') || 'failed'}…
        </DialogButton>
      )}
    </>
  );
}
