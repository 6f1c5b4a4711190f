import { useMutation, useQueryClient } from '@tanstack/preact-query';
import { useRef } from 'preact/hooks';
import { useApp } from './context.ts';

/**
 * Runs one change at a time, and then reads everything on the page again. A failure is reported even if the component
 * has gone by then. `showError` may show it in place, and returns whether it did.
 */
export function useAction(showError?: (error: Error) => boolean) {
  const { report } = useApp();
  const client = useQueryClient();
  // `isPending` changes only with the next render, which is too late to stop a second press.
  const isRunning = useRef(false);
  const { mutate, isPending } = useMutation({
    mutationFn: (work: () => Promise<unknown>) => work(),
    onError(error) {
      if (!showError?.(error)) report(error.message, 'bad');
    },
    onSettled() {
      isRunning.current = false;
      void client.invalidateQueries();
    },
  });

  function run(work: () => Promise<unknown>): void {
    if (isRunning.current) return;
    isRunning.current = true;
    mutate(work);
  }

  return { run, isBusy: isPending };
}
