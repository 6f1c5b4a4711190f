import { Fragment } from 'preact';
import { useApp } from '../app/context.ts';
import { StatusStep, Step } from '../deliveries/timeline.tsx';
import { Card } from '../ui/layout.tsx';
import { describeTask, type Run, type StepLog, type Task } from './model.ts';

/** A result may hold megabytes, and a run thousands of them. */
const SHOWN_CHARACTERS = 2000;

const STATUS: Record<string, string> = {
  STEP_SUCCESS: 'succeeded',
  STEP_PROGRESS: 'running',
  STEP_RETRY: 'retrying',
  STEP_FAILED: 'failed',
  STEP_CANCELED: 'cancelled',
};

const Text = ({ label, text }: { label: string; text: string | undefined }) =>
  text ? (
    <pre tabIndex={0} aria-label={label}>
      {text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text}
    </pre>
  ) : null;

/** The SDK answers with the thrown error as JSON. Its stack is easier to read, and begins with its message. */
function readableError(body: string): string {
  try {
    const { stack, message } = JSON.parse(body) as { stack?: unknown; message?: unknown };
    if (typeof message !== 'string') return body;
    return typeof stack === 'string' && stack.includes(message) ? stack : message;
  } catch {
    return body;
  }
}

function RunStep({ step, task, isParallel }: { step: StepLog; task: Task | undefined; isParallel: boolean }) {
  const { href } = useApp();
  const status = STATUS[step.state]!;
  const isStart = step.stepType === 'Initial';
  const notes = [
    !isStart && step.stepType,
    isParallel && 'in parallel',
    status !== 'succeeded' && status,
    step.waitTimeout && 'timed out',
  ];
  return (
    <Step
      status={status}
      at={step.createdAt ? new Date(step.createdAt).toISOString() : null}
      title={
        <>
          <strong>{isStart ? 'Triggered' : (step.stepName ?? 'Next step')}</strong>{' '}
          <span class="muted">{notes.filter(Boolean).join(' · ')}</span>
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
          <p class="bad">{error}</p>
          <Text label="Response" text={readableError(body)} />
        </Fragment>
      ))}
    </Step>
  );
}

export function RunTimeline({ run }: { run: Run }) {
  const tasks = new Map(run.waits_for.map((task) => [task.step, task]));
  const steps = run.log.steps.flatMap(({ type, steps: members }) => members.map((step) => ({ step, type })));
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {steps.map(({ step, type }, index) => (
          <RunStep
            key={index}
            step={step}
            task={tasks.get(type === 'next' ? run.steps + 1 : (step.stepId ?? 0))}
            isParallel={type === 'parallel'}
          />
        ))}
        {run.finished_at && (
          <StatusStep status={run.status} at={run.finished_at}>
            <Text label="Return value" text={run.log.workflowRunResponse} />
          </StatusStep>
        )}
      </ol>
    </Card>
  );
}
