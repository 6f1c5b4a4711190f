// What a run's page says first: why it failed, what came of that, and what holds it back.
import { useApp } from '../app/context.ts';
import { WaitingLink } from '../flow/waiting-link.tsx';
import { Notice } from '../ui/layout.tsx';
import { describeTask, describeReplay, type Run } from './model.ts';
import { readError } from './values.tsx';

type Props = { run: Run };

/** The timeline has the rest. */
const headline = (message: string) => (message.length > 300 ? `${message.slice(0, 300)}…` : message);

function Failure({ run: { failure, log } }: Props) {
  if (!failure) return null;
  const step = log.steps.flatMap(({ steps }) => steps).find(({ state }) => state === 'STEP_FAILED');
  const { message } = readError(step?.errors?.at(-1)?.body);
  return (
    <Notice tone="bad" title={headline(message || failure)}>
      This run failed{step?.stepName && ` in the step ${step.stepName}`}. {message && failure}
    </Notice>
  );
}

function FailureFunction({ run: { log } }: Props) {
  const { href } = useApp();
  if (log.failureFunction?.state !== 'CALLBACK_FAIL') return null;
  const { errors, responseBody, messageId } = log.failureFunction;
  const { message, text } = readError(responseBody);
  const reasons = [headline(message ?? text), errors.at(-1)?.error].filter(Boolean);
  return (
    <Notice tone="bad" title="Its failure function failed too">
      {reasons.map((reason) => `${reason} · `)}
      <a href={href(`/deliveries/${messageId}`)}>Its attempts</a>
    </Notice>
  );
}

function Replayed({ run: { replay } }: Props) {
  const { href } = useApp();
  if (!replay) return null;
  return (
    <Notice tone="info" title={`It has been replayed ${describeReplay(replay)}`}>
      The replay is <a href={href(`/runs/${replay.id}`)}>{replay.id}</a>
    </Notice>
  );
}

function Held({ run }: Props) {
  const task = run.waits_for.find(({ waiting }) => waiting && !['scheduled', 'backlog'].includes(waiting.reason));
  if (!task) return null;
  return (
    <Notice tone="warn" title={describeTask(task)}>
      <WaitingLink waiting={task.waiting!} queue={task.queue!} />
    </Notice>
  );
}

export const RunNotices = ({ run }: Props) => (
  <>
    <Failure run={run} />
    <FailureFunction run={run} />
    <Replayed run={run} />
    <Held run={run} />
  </>
);
