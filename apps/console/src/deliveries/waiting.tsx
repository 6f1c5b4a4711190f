import type { Waiting } from '@sendwell/core/delivery/waiting';
import { useApp } from '../app/context.ts';
import { Notice } from '../ui/layout.tsx';
import { Ago, When } from '../ui/values.tsx';

const QUEUES = ['/flow', 'Go to the queues'] as const;

/** The page where the reason can be seen or changed. */
const PAGES: Partial<Record<Waiting['reason'], readonly [path: string, label: string]>> = {
  queue_paused: QUEUES,
  parallelism: QUEUES,
  rate: QUEUES,
  ordered: QUEUES,
  destination_held: ['/destinations', 'Go to the destinations'],
};

/** Why work that is due has not started. The timeline already says when work falls due. */
export function WhyWaiting({ waiting }: { waiting: Waiting | null }) {
  const { href } = useApp();
  if (!waiting || waiting.reason === 'scheduled' || waiting.reason === 'retry') return null;
  const page = PAGES[waiting.reason];
  return (
    <Notice tone={waiting.reason === 'backlog' ? 'info' : 'warn'} title={waiting.message}>
      {waiting.until && (
        <>
          Until <When at={waiting.until} /> (<Ago at={waiting.until} />
          ).{' '}
        </>
      )}
      {page && <a href={href(page[0])}>{page[1]}</a>}
    </Notice>
  );
}
