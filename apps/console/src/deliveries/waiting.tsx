import type { Waiting } from '@sendwell/core/delivery/waiting';
import { WaitingLink } from '../flow/waiting-link.tsx';
import { Notice } from '../ui/layout.tsx';
import { Ago, When } from '../ui/values.tsx';

/** Why work that is due has not started. The timeline already says when work falls due. */
export function WhyWaiting({ waiting, queue }: { waiting: Waiting | null; queue: string }) {
  if (!waiting || waiting.reason === 'scheduled' || waiting.reason === 'retry') return null;
  return (
    <Notice tone={waiting.reason === 'backlog' ? 'info' : 'warn'} title={waiting.message}>
      {waiting.until && (
        <>
          Until <When at={waiting.until} /> (<Ago at={waiting.until} />
          ).{' '}
        </>
      )}
      <WaitingLink waiting={waiting} queue={queue} />
    </Notice>
  );
}
