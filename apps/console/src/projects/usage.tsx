import type { usageObject } from '@sendwell/core/projects/schemas';
import type { Shape } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { count, plural } from '../ui/format.ts';
import { Card, Notice } from '../ui/layout.tsx';
import { Loaded } from '../ui/states.tsx';
import { Facts, Meter, When } from '../ui/values.tsx';

export type Usage = Shape<typeof usageObject>;
type Allowance = Usage['schedules'];

export const usagePath = (projectId: string) => `/projects/${projectId}/usage`;

const isUsedUp = ({ used, limit }: Allowance) => limit !== null && used >= limit;

export const Use = ({ of }: { of: Allowance }) => (
  <span>
    {count(of.used)} <span class="muted">{of.limit === null ? '· no limit' : `of ${count(of.limit)}`}</span>
    {isUsedUp(of) ? (
      <span class="bad"> · more are refused</span>
    ) : (
      of.limit !== null && <Meter used={of.used} limit={of.limit} label="Share of the plan" />
    )}
  </span>
);

/** Stands above every page of a project whose requests are being refused. */
export function PlanNotice() {
  const { scoped, href } = useApp();
  const { data } = useRead<Usage>(scoped('/usage'));
  const limit = data?.plan.max_unfinished ?? null;
  const isFull = useRead<{ is_full: boolean }>(limit === null ? undefined : scoped('/unfinished')).data?.is_full;
  if (!data || !isUsedUp(data.monthly_requests))
    return isFull ? (
      <Notice tone="bad" title="New requests are refused, because too many are unfinished">
        The plan allows {plural(limit!, 'unfinished request')}. Calls are answered with 429 until{' '}
        <a href={href('/deliveries', { status: 'scheduled,queued,delivering' })}>some of them</a> end or are cancelled,
        or until the plan is raised.
      </Notice>
    ) : null;
  return (
    <Notice tone="bad" title="New requests are refused, because the plan is used up">
      Calls are answered with 429, and schedules skip their runs, until <When at={data.resets_at} /> or until the plan
      is raised.
    </Notice>
  );
}

export const UsageCard = ({ path }: { path: string }) => (
  <Card title="Usage">
    <Loaded reading={useRead<Usage>(path)}>
      {(usage) => (
        <Facts
          of={{
            Requests: <Use of={usage.monthly_requests} />,
            Resets: <When at={usage.resets_at} />,
            Schedules: <Use of={usage.schedules} />,
            Unfinished: usage.plan.max_unfinished !== null && `At most ${plural(usage.plan.max_unfinished, 'request')}`,
            History: plural(usage.plan.history_retention_days, 'day'),
          }}
        />
      )}
    </Loaded>
  </Card>
);
