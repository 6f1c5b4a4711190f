type LogLine = (fields: object, message: string) => void;

/** Fields must never hold a payload, a header value, a secret or a URL's path and query. */
export interface Log {
  debug: LogLine;
  info: LogLine;
  warn: LogLine;
  error: LogLine;
}

/** Writes at most one line in each period, for a fault that would otherwise be logged many times. */
export function throttledLog(log: Log, periodMs: number) {
  let wroteAt = -Infinity;
  return (level: keyof Log, fields: object, message: string): void => {
    if (performance.now() - wroteAt < periodMs) return;
    wroteAt = performance.now();
    log[level](fields, message);
  };
}

export type ThrottledLog = ReturnType<typeof throttledLog>;
