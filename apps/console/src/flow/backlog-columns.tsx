import type { BacklogObject } from '@sendwell/core/queues/schemas';
import { count, duration } from '../ui/format.ts';
import type { Column } from '../ui/table.tsx';
import { Count, None } from '../ui/values.tsx';

const counted = (title: string, state: keyof BacklogObject['counts']): Column<BacklogObject> => ({
  title,
  width: 90,
  right: true,
  cell: ({ counts, counts_capped }) =>
    counts_capped && counts[state] > 0 ? (
      <span title="At least this many">≥ {count(counts[state])}</span>
    ) : (
      <Count value={counts[state]} />
    ),
});

export const BACKLOG_COLUMNS: Column<BacklogObject>[] = [
  counted('Scheduled', 'scheduled'),
  counted('Due', 'queued'),
  counted('In flight', 'delivering'),
  {
    title: 'Oldest due',
    width: 96,
    right: true,
    cell: ({ oldest_due_age_seconds: age }) => (age === null ? <None /> : duration(age * 1000)),
  },
];
