import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Card, Heading } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Facts, Url, When } from '../ui/values.tsx';
import { DEAD_RUNS, describeReplay, type Run } from './model.ts';
import { RunNotices } from './notices.tsx';
import { NotifyRun } from './notify.tsx';
import { DeadRunActions } from './replay.tsx';
import { RunTimeline } from './timeline.tsx';

type Props = { run: Run };

const FAILURE_FUNCTION: Record<string, string> = {
  CALLBACK_INPROGRESS: 'Running',
  CALLBACK_SUCCESS: 'Succeeded',
  CALLBACK_FAIL: 'Failed',
  CALLBACK_CANCELED: 'Cancelled',
};

function Cancel({ run }: Props) {
  const path = useApp().scoped(`/runs/${run.id}/cancel`);
  return (
    <Dialog
      title="Cancel this run?"
      confirm="Cancel run"
      danger
      submit={() => call('POST', path).then(() => `Cancelled ${run.name}`)}
    >
      <p>No further step will start, and the run cannot be replayed. Its child runs go on.</p>
    </Dialog>
  );
}

/** Replays a failure function that has failed, or cancels one that is in progress. */
function FailureFunctionButton({ run }: Props) {
  const path = useApp().scoped(`${DEAD_RUNS}/callback/${run.id}`);
  const state = run.log.failureFunction?.state;
  if (state === 'CALLBACK_FAIL')
    return (
      <ActionButton action={() => call('POST', path).then(() => 'Replayed the failure function')}>
        Replay the failure function
      </ActionButton>
    );
  if (state !== 'CALLBACK_INPROGRESS') return null;
  const submit = () => call('DELETE', path).then(() => 'Cancelled the failure function');
  const dialog = (
    <Dialog title="Cancel the failure function?" confirm="Cancel the function" danger submit={submit}>
      <p>No further attempt will start, and it cannot be replayed.</p>
    </Dialog>
  );
  return <DialogButton dialog={dialog}>Cancel the failure function…</DialogButton>;
}

function Details({ run }: Props) {
  const { href } = useApp();
  const linkTo = (id: string | undefined) => id && <a href={href(`/runs/${id}`)}>{id}</a>;
  return (
    <Card title="Details">
      <Facts
        of={{
          URL: <Url url={run.url} />,
          Labels: run.labels.join(', '),
          Parent: linkTo(run.parent_id),
          'Replay of': run.replay_of && (
            <>
              {linkTo(run.replay_of.id)}, {describeReplay(run.replay_of)}
            </>
          ),
          'Dead-letter id': run.in_dlq && <code>{run.id}</code>,
          'Failure function': FAILURE_FUNCTION[run.log.failureFunction?.state ?? ''],
          Started: <When at={run.created_at} />,
          Ended: run.finished_at && <When at={run.finished_at} />,
        }}
      />
    </Card>
  );
}

export function RunDetail({ id }: { id: string }) {
  return (
    <Loaded reading={useRead<Run>(useApp().scoped(`/runs/${id}`))}>
      {(run) => (
        <>
          <Heading parent={['Workflow runs', '/runs']} title={run.name} status={run.status}>
            {run.status === 'running' && <DialogButton dialog={<Cancel run={run} />}>Cancel…</DialogButton>}
            {run.status === 'running' && <DialogButton dialog={<NotifyRun run={run} />}>Notify…</DialogButton>}
            {run.in_dlq && <FailureFunctionButton run={run} />}
            <DeadRunActions run={run} primary />
          </Heading>
          <RunNotices run={run} />
          <div class="split">
            <RunTimeline run={run} />
            <Details run={run} />
          </div>
        </>
      )}
    </Loaded>
  );
}
