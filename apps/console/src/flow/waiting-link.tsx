import type { Waiting } from '@sendwell/core/delivery/waiting';
import { useApp } from '../app/context.ts';
import { rowOfQueue, SORTS } from './sorts.ts';

/** No change to a queue would help with these. */
const ELSEWHERE: Waiting['reason'][] = ['scheduled', 'retry', 'no_token', 'no_deliverer', 'backlog'];

/** Leads to where the reason for a wait can be seen or changed. `queue` is the delivery's. */
export function WaitingLink({ waiting: { reason }, queue }: { waiting: Waiting; queue: string }) {
  const { href } = useApp();
  if (reason === 'destination_held') return <a href={href('/destinations')}>Go to the destinations</a>;
  const row = !ELSEWHERE.includes(reason) && rowOfQueue(queue);
  if (!row) return null;
  const { noun, tab } = SORTS[row.type];
  return (
    <a href={href(`/flow/${tab}`, { name: row.name })}>
      {row.type === 'endpoint' ? "The endpoint's limits" : `${noun} ${row.name}`}
    </a>
  );
}
