import type { Job } from '@sendwell/core/jobs/schemas';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';

export function JobActions({ job: { id, status } }: { job: Job }) {
  const { scoped } = useApp();
  const post = (action: string, done: string) => () => call('POST', scoped(`/jobs/${id}/${action}`)).then(() => done);
  const retry = (
    <Dialog title="Retry this job?" confirm="Retry" submit={post('retry', 'It will run again')}>
      <p>It runs now, under the same id and with a fresh set of attempts.</p>
    </Dialog>
  );
  const cancel = (
    <Dialog title="Cancel this job?" confirm="Cancel the job" danger submit={post('cancel', 'Cancelled')}>
      <p>It will not run. You can retry it later.</p>
    </Dialog>
  );
  if (status === 'pending' || status === 'retrying') return <DialogButton dialog={cancel}>Cancel…</DialogButton>;
  if (status !== 'dead' && status !== 'cancelled') return null;
  return (
    <DialogButton primary={status === 'dead'} dialog={retry}>
      Retry…
    </DialogButton>
  );
}
