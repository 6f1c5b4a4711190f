import type { CancelledChain, Job } from '@sendwell/core/jobs/schemas';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { DialogButton } from '../ui/buttons.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { plural } from '../ui/format.ts';
import { Card } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Ago, Badge } from '../ui/values.tsx';

/** A chain may be 1,000 deep. Levels below this one are no longer indented. */
const MAX_INDENT = 12;

/** A job's own statuses, in the words that every other page uses. */
const STATUSES: Record<string, string> = { dead: 'failed', retrying: 'failing', running: 'delivering' };

type Node = { job: Job; depth: number };

/** Depth first, oldest first. A job whose parent is no longer shown becomes a root. */
function inTreeOrder(newestFirst: Job[]): Node[] {
  const children = new Map<string | null, Job[]>(newestFirst.map((job) => [job.id, []]));
  const roots: Job[] = [];
  for (const job of newestFirst.toReversed()) (children.get(job.parent_job_id) ?? roots).push(job);
  const visit = (job: Job, depth: number): Node[] => [
    { job, depth },
    ...children.get(job.id)!.flatMap((child) => visit(child, depth + 1)),
  ];
  return roots.flatMap((root) => visit(root, 0));
}

/** What tells siblings of one operation apart. */
const parametersOf = ({ request }: Job) =>
  Object.entries({ ...request.path_params, ...request.query })
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(' ');

const isLive = ({ status }: Job) => status === 'pending' || status === 'retrying' || status === 'running';

function CancelChain({ chainId }: { chainId: string }) {
  const { scoped } = useApp();
  return (
    <Dialog
      title="Cancel this chain?"
      confirm="Cancel the chain"
      danger
      submit={async () => {
        const { count, running } = await call<CancelledChain>('POST', scoped('/jobs/cancel-chain'), {
          body: { original_request_id: chainId },
        });
        const effects = [
          (count > 0 || running === 0) && `Cancelled ${plural(count, 'job')}`,
          running > 0 && `${plural(running, 'running job')} will not be retried`,
        ];
        return effects.filter(Boolean).join('. ');
      }}
    >
      <p>
        Waiting jobs are cancelled. Running ones finish but are not retried, and no job can join the chain afterwards.
      </p>
    </Dialog>
  );
}

/** Scrolls the list alone, where `scrollIntoView` would move the page too. */
function showOpenJob(list: HTMLUListElement | null): void {
  const open = list?.querySelector<HTMLElement>('[aria-current]');
  if (open) list!.scrollTop = open.offsetTop - list!.clientHeight / 2;
}

export function Chain({ job: { id, original_request_id } }: { job: Job }) {
  const { scoped, href } = useApp();
  const pageAfter = (cursor?: string) => scoped('/jobs', { original_request_id, limit: 200, cursor });

  async function load(signal: AbortSignal, cursor?: string): Promise<Job[]> {
    const { items, next_cursor } = await call<Page<Job>>('GET', pageAfter(cursor), { signal });
    return next_cursor ? [...items, ...(await load(signal, next_cursor))] : items;
  }

  const reading = useRead(pageAfter(), { load });
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => showOpenJob(list.current), [reading.data === undefined]);
  return (
    <Card
      title={reading.data ? `Chain of ${plural(reading.data.length, 'job')}` : 'Chain'}
      aside={
        reading.data?.some(isLive) && (
          <DialogButton dialog={<CancelChain chainId={original_request_id} />}>Cancel the chain…</DialogButton>
        )
      }
    >
      <Loaded reading={reading}>
        {(jobs) => (
          <ul class="tree" ref={list}>
            {inTreeOrder(jobs).map(({ job, depth }) => (
              <li key={job.id} aria-level={depth + 1} style={{ '--depth': Math.min(depth, MAX_INDENT) }}>
                <a href={href(`/deliveries/${job.id}`)} aria-current={job.id === id || undefined}>
                  <span class="branch">
                    {job.operation_id} <code class="faint">{parametersOf(job)}</code>
                  </span>
                  <Badge status={STATUSES[job.status] ?? job.status} />
                  <Ago at={job.created_at} />
                </a>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
