import { BulkButton, ByIds } from '../qstash/bulk.tsx';
import { RUN_FILTERS } from '../qstash/filters.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { useFilters } from '../ui/filter-bar.tsx';
import { DEAD_RUNS } from './model.ts';
import { LOSES_REPLAY, useReplayFields } from './replay.tsx';

/** The list's runs, with `fixed` in place of its status. */
function useListing(fixed: Record<string, string>) {
  const { status: _status, ...filter } = useFilters();
  return { path: '/runs', noun: 'run', labels: RUN_FILTERS, filter, fixed };
}

function ReplayRuns() {
  const { action, fields } = useReplayFields();
  return (
    <ByIds listing={useListing({ in_dlq: 'true' })} verb="Replay" path={`${DEAD_RUNS}/${action}`}>
      {fields}
    </ByIds>
  );
}

export const ReplayFailed = () => <DialogButton dialog={<ReplayRuns />}>Replay failed…</DialogButton>;

export const CancelRunning = () => (
  <BulkButton listing={useListing({ status: 'running' })} verb="Cancel" which="running" path="/runs/cancel" />
);

export const DeleteDead = () => (
  <BulkButton
    listing={useListing({ in_dlq: 'true' })}
    verb="Delete"
    path={DEAD_RUNS}
    warning={`A deleted run stays in the history as failed, but ${LOSES_REPLAY}.`}
  />
);
