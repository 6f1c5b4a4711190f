import type { IncomingMessage } from 'node:http';
import { ApiError } from '@sendwell/core/errors';

/** With `If-None-Match: *`, a call that would replace what has its key or name is refused. */
export const createsOnly = ({ headers }: IncomingMessage) => headers['if-none-match'] === '*';

export const inUse = (field: string, problem: string) =>
  new ApiError('precondition_failed', `${field}: ${problem}`, { [field]: [problem] });
