import { Fragment } from 'preact';
import { useApp } from '../app/context.ts';
import { StatusStep, Step } from '../deliveries/timeline.tsx';
import { Card } from '../ui/layout.tsx';
import { describeTask, type Run, type StepLog, type Task } from './model.ts';
import { readError, Text } from './values.tsx';

const STATUS: Record<string, string> = {
  STEP_SUCCESS: 'succeeded',
  STEP_PROGRESS: 'running',
  STEP_RETRY: 'retrying',
  STEP_FAILED: 'failed',
  STEP_CANCELED: 'cancelled',
};

interface StepProps {
  step: StepLog;
  task: Task | undefined;
  deliveryId: string | null | undefined;
  isParallel: boolean;
}

function RunStep({ step, task, deliveryId, isParallel }: StepProps) {
  const { href } = useApp();
  const status = STATUS[step.state]!;
  const isStart = step.stepType === 'Initial';
  const notes = [
    !isStart && step.stepType,
    isParallel && 'in parallel',
    status === 'running' && task?.waiting ? 'waiting' : status !== 'succeeded' && status,
    step.waitTimeout && 'timed out',
  ];
  return (
    <Step
      status={status}
      at={step.createdAt ? new Date(step.createdAt).toISOString() : null}
      title={
        <>
          <strong>{isStart ? 'Triggered' : (step.stepName ?? 'Next step')}</strong>{' '}
          <span class="muted">{notes.filter(Boolean).join(' · ')}</span> {deliveryId && <span class="muted">· </span>}
          {deliveryId && <a href={href(`/deliveries/${deliveryId}`)}>Delivery</a>}
        </>
      }
    >
      {step.callUrl && (
        <p class="muted">
          <code>{step.callUrl}</code> {step.callResponseStatus === 0 ? 'gave no response' : step.callResponseStatus}
        </p>
      )}
      {step.invokedWorkflowRunId && (
        <p>
          <a href={href('/runs', { name: step.invokedWorkflowRunId })}>{step.invokedWorkflowRunId}</a>
        </p>
      )}
      {task && <p>{describeTask(task)}</p>}
      <Text label={isStart ? 'Payload' : 'Result'} text={step.out} />
      {step.errors?.map(({ error, body }, index) => (
        <Fragment key={index}>
          <Text label="Response" text={readError(body).text} />
          <p class="bad">{error}</p>
        </Fragment>
      ))}
    </Step>
  );
}

export function RunTimeline({ run }: { run: Run }) {
  const { failureFunction } = run.log;
  const tasks = new Map(run.waits_for.map((task) => [task.step, task]));
  const steps = run.log.steps.flatMap(({ type, steps: members }) =>
    members.map((step) => ({ step, type, number: type === 'next' ? run.steps + 1 : (step.stepId ?? 0) })),
  );
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {steps.map(({ step, type, number }, index) => (
          <RunStep
            key={index}
            step={step}
            task={tasks.get(number)}
            deliveryId={run.deliveries[number]}
            isParallel={type === 'parallel'}
          />
        ))}
        {run.finished_at && (
          <StatusStep status={run.status} at={run.finished_at}>
            <Text label="Return value" text={run.log.workflowRunResponse} />
          </StatusStep>
        )}
        {failureFunction?.state === 'CALLBACK_FAIL' && (
          <Step status="failed" at={null} title={<strong>Failure function</strong>}>
            <Text label="Response" text={readError(failureFunction.responseBody).text} />
          </Step>
        )}
      </ol>
    </Card>
  );
}
