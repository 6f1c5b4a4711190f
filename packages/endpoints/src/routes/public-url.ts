import type { IncomingMessage } from 'node:http';
import { invalid } from '@sendwell/core/errors';
import type { Settings } from '@sendwell/core/settings';

/** The address at which the caller reached us. Only that caller is told it, so the headers need no trust. */
function calledOrigin({ headers }: IncomingMessage): string {
  const first = (name: string) =>
    String(headers[name] ?? '')
      .split(',')[0]!
      .trim();
  const scheme = first('x-forwarded-proto').toLowerCase() === 'https' ? 'https' : 'http';
  const origin = URL.parse(`${scheme}://${first('x-forwarded-host') || first('host')}`)?.origin;
  if (!origin) throw invalid({ host: ['Send a valid Host header, or set SENDWELL_PUBLIC_URL'] });
  return origin;
}

/** What the URLs start with that are given to people outside. */
export const publicUrlOf = ({ publicUrl }: Settings, req: IncomingMessage) => publicUrl ?? calledOrigin(req);
