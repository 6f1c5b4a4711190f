import { useContext, useEffect, useState } from 'preact/hooks';
import { call } from './api.ts';
import { AppContext } from './context.ts';

export interface Reading<Data> {
  /** The last good answer, which stays while later reads fail. */
  data?: Data;
  error?: string;
  retry: () => void;
}

interface Options<Data> {
  /** 0 reads once. */
  everyMs?: number;
  /** Rows must not move under the pointer or the keyboard. */
  holdsStill?: boolean;
  /** In place of a GET of the key. */
  load?: (signal: AbortSignal) => Promise<Data>;
  /** For a read above the context. */
  revision?: number;
}

const TIMEOUT_MS = 20_000;

/** Reads an API path, and keeps it fresh while the tab is visible. Without a path it waits. */
export function useRead<Data>(key: string | undefined, options: Options<Data> = {}): Reading<Data> {
  const { everyMs = 4000, holdsStill = false } = options;
  const context = useContext(AppContext);
  const revision = options.revision ?? context.revision;
  const [tries, setTries] = useState(0);
  const [state, setState] = useState<{ key?: string; data?: Data; error?: string }>({});

  useEffect(() => {
    if (key === undefined) return;
    const load = options.load ?? ((signal) => call<Data>('GET', key, { signal }));
    const leaving = new AbortController();
    let timer: number | undefined;
    const isIdle = () => document.hidden || (holdsStill && document.querySelector('tbody:hover, tbody :focus-visible'));
    const wait = () => (timer = window.setTimeout(() => (isIdle() ? wait() : void read()), everyMs));

    async function read(): Promise<void> {
      const result = await load(AbortSignal.any([leaving.signal, AbortSignal.timeout(TIMEOUT_MS)])).then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      );
      if (leaving.signal.aborted) return;
      setState((old) => ({ key, data: old.key === key ? old.data : undefined, ...result }));
      if (everyMs > 0) wait();
    }

    void read();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [key, revision, tries, everyMs]);

  const { data, error } = state.key === key ? state : {};
  return { data, error, retry: () => setTries(tries + 1) };
}
