import { call, CallError } from './api.ts';
import { useRead } from './use-read.ts';

export const BULK_TIMEOUT_MS = 300_000;

type Result = { count: number; skipped?: number; counted?: string };

/** Counts a bulk call with a dry run. `run` then makes the call, and stays within that count. Without a selection it waits. */
export function useCounted(route: string, selection: object | undefined) {
  const post = (more: object, signal?: AbortSignal) =>
    call<Result>('POST', route, { body: { ...selection, ...more }, signal, timeoutMs: BULK_TIMEOUT_MS });
  const reading = useRead(selection && JSON.stringify([route, selection]), {
    everyMs: 0,
    load: (signal) => post({ dry_run: true }, signal),
  });
  const run = (options?: object) =>
    post({ ...options, counted: reading.data!.counted }).catch((error: unknown) => {
      // More match than were counted, so the reader is shown the new number.
      if (error instanceof CallError && error.status === 409) reading.retry();
      throw error;
    });
  return { reading, matches: reading.data?.count, run };
}
