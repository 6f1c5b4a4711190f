// Queues and endpoints have the same limits.
import type { QueueObject } from '@sendwell/core/queues/schemas';
import { Checkbox, LimitField } from '../ui/fields.tsx';
import type { Values } from '../ui/form.ts';
import { count, period } from '../ui/format.ts';

type Limits = Pick<QueueObject, 'parallelism' | 'rate' | 'ordered'>;

export const describeLimits = ({ parallelism, rate, ordered }: Limits) =>
  [
    parallelism && `${count(parallelism)} at once`,
    rate && `${count(rate.limit)} per ${period(rate.period_seconds)}`,
    ordered && 'ordered',
  ]
    .filter(Boolean)
    .join(' · ');

/** The API's `rate` for the two fields of the form. Without a limit there is no rate. */
export const rateOf = (fields: Values | undefined) => (fields?.limit ? { period_seconds: 1, ...fields } : null);

export const LimitFields = ({ initial }: { initial?: Limits }) => (
  <>
    <LimitField name="parallelism" label="Attempts at once" initial={initial?.parallelism} />
    <div class="pair">
      <LimitField name="rate.limit" label="Rate limit" initial={initial?.rate?.limit} />
      <LimitField
        name="rate.period_seconds"
        label="Per period, in seconds"
        initial={initial?.rate?.period_seconds}
        placeholder="1"
        needs="rate.limit"
        min={0.001}
        step="any"
      />
    </div>
    <Checkbox name="ordered" label="Ordered: one at a time for each concurrency key" initial={initial?.ordered} />
  </>
);
