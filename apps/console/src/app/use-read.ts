import { useQuery } from '@tanstack/preact-query';
import { call, CallError } from './api.ts';

export interface Reading<Data> {
  /** From the last read that succeeded. It is kept while later reads fail, unless they get a 404. */
  data?: Data;
  error?: string;
  isGone: boolean;
  retry: () => void;
}

interface Options<Data> {
  /** With 0 it is read once, and is neither refreshed nor remembered. */
  everyMs?: number;
  /** Loads the data, in place of a GET of the key. */
  load?: (signal: AbortSignal) => Promise<Data>;
}

/** Reads an API path, and keeps it fresh while the tab is visible. Without a path it waits. */
export function useRead<Data>(key: string | undefined, { everyMs = 4000, load }: Options<Data> = {}): Reading<Data> {
  const { data, error, refetch } = useQuery({
    queryKey: [key],
    queryFn: ({ signal }) => (load ? load(signal) : call<Data>('GET', key!, { signal })),
    enabled: key !== undefined,
    // The page is drawn after every read, so that its relative times move on while its data stays the same.
    notifyOnChangeProps: ['dataUpdatedAt', 'errorUpdatedAt'],
    ...(everyMs > 0 ? { refetchInterval: everyMs } : { staleTime: 'static', gcTime: 0 }),
  });
  const isGone = error instanceof CallError && error.status === 404;
  return { data: isGone ? undefined : data, error: error?.message, isGone, retry: () => void refetch() };
}
