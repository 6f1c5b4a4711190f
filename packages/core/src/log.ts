type LogLine = (fields: object, message: string) => void;

/** Fields must never hold a payload, a header value, a secret or a URL's path and query. */
export interface Log {
  debug: LogLine;
  info: LogLine;
  warn: LogLine;
  error: LogLine;
}
