import type { AttemptObject, RequestDetail } from '@sendwell/core/requests/objects';
import type { ComponentChildren } from 'preact';
import { duration, sentence } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Ago, toneOf, When } from '../ui/values.tsx';
import { explainCut, explainRetry } from './explain.ts';

interface StepProps {
  status: string;
  title: ComponentChildren;
  at: string | null;
  children?: ComponentChildren;
}

export const Step = ({ status, title, at, children }: StepProps) => (
  <li class={`step is-${toneOf(status)}`}>
    <header>
      <span>{title}</span>
      {at && <When at={at} />}
    </header>
    {children}
  </li>
);

const Attempt = ({ attempt }: { attempt: AttemptObject }) => (
  <Step
    status={attempt.retry ? 'retrying' : attempt.status}
    at={attempt.started_at}
    title={
      <>
        <strong>Attempt {attempt.attempt_number}</strong>{' '}
        {attempt.error_message ?? `HTTP ${attempt.response_status_code}`}{' '}
        <span class="muted">in {duration(attempt.duration_ms)}</span>
      </>
    }
  >
    {attempt.response_excerpt && (
      <pre tabIndex={0} aria-label="Response excerpt">
        {attempt.response_excerpt}
      </pre>
    )}
    {attempt.location && (
      <p class="muted">
        It redirects to <code>{attempt.location}</code>
      </p>
    )}
    {attempt.response_cut && <p class="muted">{explainCut(attempt.response_cut)}</p>}
    {attempt.retry && <p class="muted">{explainRetry(attempt.retry)}</p>}
  </Step>
);

/** A step whose title is the status itself. */
export const StatusStep = (props: Omit<StepProps, 'title'>) => (
  <Step {...props} title={<strong>{sentence(props.status)}</strong>} />
);

type Progress = Pick<RequestDetail, 'status' | 'next_attempt_at' | 'attempt_count' | 'completed_at'> &
  Partial<Pick<RequestDetail, 'cancel_requested' | 'cancelled_at'>>;

/** The attempt that is due or under way, or else how the delivery ended. */
export function LastStep({ request }: { request: Progress }) {
  const { status, next_attempt_at: next } = request;
  if (!next && status !== 'delivering')
    return <StatusStep status={status} at={request.completed_at ?? request.cancelled_at ?? null} />;
  const title = (
    <>
      <strong>Attempt {request.attempt_count + 1}</strong>{' '}
      {next ? (
        <>
          {status === 'queued' ? 'fell due' : 'is due'} <Ago at={next} />
        </>
      ) : (
        `is under way${request.cancel_requested ? ', and will not be retried' : ''}`
      )}
    </>
  );
  return <Step status={status} at={next} title={title} />;
}

/** From acceptance through every attempt. `children` are the steps that follow. */
export const Timeline = ({
  createdAt,
  attempts,
  children,
}: {
  createdAt: string;
  attempts: AttemptObject[];
  children: ComponentChildren;
}) => (
  <Card title="Timeline">
    <ol class="timeline">
      <Step status="accepted" title={<strong>Accepted</strong>} at={createdAt} />
      {attempts.map((attempt) => (
        <Attempt key={`${attempt.started_at} ${attempt.attempt_number}`} attempt={attempt} />
      ))}
      {children}
    </ol>
  </Card>
);
