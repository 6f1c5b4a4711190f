import type { AttemptObject } from '@sendwell/core/requests/objects';
import type { ComponentChildren } from 'preact';
import { duration } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { toneOf, When } from '../ui/values.tsx';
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
