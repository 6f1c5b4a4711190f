import type { RequestSummary } from '@sendwell/core/requests/objects';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import type { Filter } from '../deliveries/filters.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { DeleteDialog } from '../ui/delete-dialog.tsx';
import { BulkButton } from './bulk.tsx';
import { DEAD_MESSAGE_FILTERS } from './filters.ts';

const MESSAGE_LOSS =
  'A deleted message stays in the history as failed, but Replay failed and QStash’s SDK no longer send it again.';

/** It is offered while the message is in the dead-letter queue. */
export function DeleteDeadMessage({ message: { id, created_at } }: { message: RequestSummary }) {
  const near = (ms: number) => new Date(Date.parse(created_at) + ms).toISOString();
  const path = useApp().scoped('/qstash/dlq/ids', { created_after: near(-1), created_before: near(1) });
  if (!useRead<{ ids: string[] }>(path).data?.ids.includes(id)) return null;
  const dialog = (
    <DeleteDialog name={id} path={`/qstash/dlq/${id}`}>
      It leaves the dead-letter queue. {MESSAGE_LOSS}
    </DeleteDialog>
  );
  return <DialogButton dialog={dialog}>Delete dead letter…</DialogButton>;
}

/**
 * They are offered only if the dead-letter queue has every filter of the list, so that they cover no more than is shown.
 * `replays` is for a filter that the bulk replay of /v1 cannot take.
 */
export function DeadMessageActions({ filter: shown, replays }: { filter: Filter; replays: boolean }) {
  const { kind: _kind, status = 'failed', ...filter } = shown;
  if (!status.startsWith('fail') || Object.keys(filter).some((name) => !(name in DEAD_MESSAGE_FILTERS))) return null;
  const listing = { path: '/qstash/dlq', noun: 'message', labels: DEAD_MESSAGE_FILTERS, filter };
  return (
    <>
      {replays && <BulkButton listing={listing} verb="Replay" which="failed" path="/qstash/dlq/retry" />}
      <BulkButton listing={listing} verb="Delete" which="dead letters" path="/qstash/dlq" warning={MESSAGE_LOSS} />
    </>
  );
}
