import type { usageObject } from '@sendwell/core/projects/schemas';
import type { Shape } from '../app/api.ts';
import { useRead } from '../app/use-read.ts';
import { count } from '../ui/format.ts';
import { Meter } from '../ui/values.tsx';

type Usage = Shape<typeof usageObject>;

export const useUsage = (projectId: string) => useRead<Usage>(`/projects/${projectId}/usage`, { everyMs: 30_000 });

export const Use = ({ of: { used, limit } }: { of: Usage['schedules'] }) => (
  <>
    {count(used)} <span class="muted">{limit === null ? '· no limit' : `of ${count(limit)}`}</span>
    {limit !== null && <Meter used={used} limit={limit} label="Share of the plan" />}
  </>
);
