import type { IncomingHttpHeaders } from 'node:http';
import type { Method } from '@sendwell/core/delivery/model';

export interface Outgoing {
  url: string;
  method: Method;
  headers: Record<string, string>;
  body: Buffer;
  timeoutMs: number;
  /** How much of the response's body to keep, given its status. */
  keepBytes: (status: number) => number;
}

export interface Response {
  status: number;
  headers: IncomingHttpHeaders;
  /** Its start, as far as it was wanted and arrived in good time. */
  body: Buffer;
}

export interface Failure {
  /** `refused` is the guard's word, `aborted` our own shutdown, and `broken` any trouble after connecting. */
  type: 'refused' | 'unreachable' | 'timeout' | 'broken' | 'aborted';
  message: string;
}

export type Exchange = { response: Response; failure?: undefined } | { response?: undefined; failure: Failure };

/** Whether it counts towards holding the destination. */
export const isOutage = (failure: Failure) => failure.type === 'unreachable' || failure.type === 'timeout';
