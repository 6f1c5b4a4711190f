import { useEffect, useRef, useState } from 'preact/hooks';
import { call, CallError } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Field, Select } from '../ui/fields.tsx';
import { readForm } from '../ui/form.ts';
import { moment } from '../ui/format.ts';
import { Ago } from '../ui/values.tsx';
import type { Timing } from './model.ts';

/** The times that the scheduler's own calendar gives. Without a timing it waits. */
export function useRuns(timing: Timing | undefined, options: { after?: string; count: number }) {
  const path = useApp().scoped('/schedules/preview');
  const body = { timing, ...options };
  return useRead<{ runs: string[]; problem?: string }>(timing && JSON.stringify([path, body]), {
    load: (signal) =>
      call<{ runs: string[] }>('POST', path, { body, signal }).catch((error: unknown) => {
        if (!(error instanceof CallError && error.problems)) throw error;
        return { runs: [], problem: Object.values(error.problems).flat().join('. ') };
      }),
  });
}

export const zoneOf = (timing: Timing) => (timing.type === 'cron' ? (timing.timezone ?? 'UTC') : undefined);

function Preview({ timing }: { timing: Timing | undefined }) {
  const isGiven = timing && (timing.type === 'cron' ? timing.expression : timing.every_seconds);
  const { data, error } = useRuns(isGiven ? timing : undefined, { count: 3 });
  return (
    <section class="preview" aria-label="Preview" aria-live="polite">
      <strong>Next runs</strong>
      {!isGiven && <p class="muted">They appear here as you type.</p>}
      <p class="bad">{data?.problem ?? error}</p>
      {data?.runs.map((at) => (
        <p key={at}>
          {moment(at, zoneOf(timing!))}{' '}
          <span class="muted">
            <Ago at={at} />
          </span>
        </p>
      ))}
    </section>
  );
}

export function TimingFields({ initial, isCronOnly }: { initial?: Timing; isCronOnly?: boolean }) {
  const fields = useRef<HTMLDivElement>(null);
  const [type, setType] = useState<string>(initial?.type ?? 'cron');
  const [timing, setTiming] = useState(initial);
  const read = () => setTiming(readForm<{ timing: Timing }>(fields.current!).values.timing);
  useEffect(read, [type]);
  const cron = initial?.type === 'cron' ? initial : undefined;
  return (
    <div class="stack" ref={fields} onInput={read}>
      {isCronOnly ? (
        <input type="hidden" name="timing.type" value="cron" />
      ) : (
        <Select
          name="timing.type"
          label="Timing"
          options={{ cron: 'By the calendar (cron)', interval: 'At an interval' }}
          initial={initial?.type}
          onChange={setType}
        />
      )}
      {type === 'cron' ? (
        <div class="pair">
          <Field
            name="timing.expression"
            label="Cron expression"
            initial={cron?.expression}
            placeholder="0 9 * * MON-FRI"
            required
          />
          <Field
            name="timing.timezone"
            label="Time zone"
            initial={cron ? zoneOf(cron) : Intl.DateTimeFormat().resolvedOptions().timeZone}
            placeholder="UTC"
          />
        </div>
      ) : (
        <Field
          name="timing.every_seconds"
          label="Seconds between runs"
          initial={initial?.type === 'interval' ? initial.every_seconds : null}
          format="number"
          min={1}
          required
        />
      )}
      <Preview timing={timing} />
    </div>
  );
}
