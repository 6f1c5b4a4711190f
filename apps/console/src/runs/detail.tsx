import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { OverrideFields } from '../qstash/message-form.tsx';
import { ActionButton, DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import type { FormContent } from '../ui/form.ts';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Facts, Url, When } from '../ui/values.tsx';
import type { Run, RunSummary } from './model.ts';
import { NotifyRun } from './notify.tsx';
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
      <p>No further step will start, and the run cannot be resumed. Its child runs go on.</p>
    </Dialog>
  );
}

function Retry({ run, action }: Props & { action: 'Resume' | 'Restart' }) {
  const { scoped, go, href } = useApp();
  async function submit({ values: options }: FormContent): Promise<string> {
    const next = await call<RunSummary>('POST', scoped(`/runs/${run.id}/${action.toLowerCase()}`), {
      body: { options },
    });
    go(href(`/runs/${next.id}`));
    return `Started ${next.name}`;
  }
  return (
    <Dialog title={`${action} this run?`} confirm={action} submit={submit}>
      <p>
        {action === 'Resume'
          ? 'A new run keeps the finished steps, and goes on with the others.'
          : 'A new run starts from the same payload, and runs every step again.'}
      </p>
      <OverrideFields />
    </Dialog>
  );
}

/** Runs a failure function again that has failed, or cancels one that is in progress. */
function FailureFunctionButton({ run }: Props) {
  const path = useApp().scoped(`/qstash/workflows/dlq/callback/${run.id}`);
  const state = run.log.failureFunction?.state;
  if (state === 'CALLBACK_FAIL')
    return (
      <ActionButton action={() => call('POST', path).then(() => 'The failure function will run again')}>
        Rerun the failure function
      </ActionButton>
    );
  if (state !== 'CALLBACK_INPROGRESS') return null;
  const submit = () => call('DELETE', path).then(() => 'Cancelled the failure function');
  const dialog = (
    <Dialog title="Cancel the failure function?" confirm="Cancel the function" danger submit={submit}>
      <p>No further attempt will start, and it cannot be run again.</p>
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
          'Continued by': linkTo(run.successor_id),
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
            {run.in_dlq && <DialogButton dialog={<Retry run={run} action="Restart" />}>Restart…</DialogButton>}
            {run.in_dlq && (
              <DialogButton primary dialog={<Retry run={run} action="Resume" />}>
                Resume…
              </DialogButton>
            )}
          </Heading>
          {run.failure && (
            <Notice tone="bad" title="This run failed">
              {run.failure}
            </Notice>
          )}
          <div class="split">
            <RunTimeline run={run} />
            <Details run={run} />
          </div>
        </>
      )}
    </Loaded>
  );
}
