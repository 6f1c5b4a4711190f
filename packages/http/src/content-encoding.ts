import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { invalid } from '@sendwell/core/errors';

const refused = (problem: string) => invalid({ 'content-encoding': [problem] });

/** A call's body with its Content-Encoding removed. */
export interface Content {
  /** Gives the unpacked bytes as they come, so that limits can apply before a whole body is in memory. */
  stream: Readable;
  /** Throws the rest of the body away without unpacking it. */
  discard(): void;
}

export const rawContent = (req: IncomingMessage): Content => ({ stream: req, discard: () => req.resume() });

/** Throws a 422 for an encoding other than gzip. `onDamaged` gets a 422 when the bytes turn out not to be gzip. */
export function openContent(req: IncomingMessage, onDamaged: (error: Error) => void): Content {
  const encoding = req.headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding === 'identity') return rawContent(req);
  if (encoding !== 'gzip' && encoding !== 'x-gzip') throw refused('Must be gzip, or left out');

  const gunzip = createGunzip().on('error', (error) => onDamaged(refused(`The body is not gzip: ${error.message}`)));
  req.on('error', () => gunzip.destroy());
  return {
    stream: req.pipe(gunzip),
    discard() {
      req.unpipe(gunzip).resume();
      gunzip.destroy();
    },
  };
}
