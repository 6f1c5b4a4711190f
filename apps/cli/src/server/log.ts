import type { Writable } from 'node:stream';
import type { Settings } from '@sendwell/core/settings';
import type { Log } from '@sendwell/runtime/log';
import { pino, stdTimeFunctions } from 'pino';

const MAX_BACKLOG = 8 * 2 ** 20;

/**
 * JSON lines, gathered into one write for each turn of the event loop. A reader that stalls or goes away costs
 * lines, never memory or deliveries. Pino's own buffer would wait for such a reader for ever at exit.
 */
export function createLog({ logLevel }: Pick<Settings, 'logLevel'>, output: Writable = process.stdout): Log {
  let gathered = '';
  let dropped = 0;

  function flush(): void {
    if (gathered) output.write(gathered);
    gathered = '';
  }

  function write(line: string): void {
    if (output.writableLength + gathered.length > MAX_BACKLOG) {
      dropped++;
      return;
    }
    if (!gathered) setImmediate(flush);
    gathered += line;
  }

  const log = pino(
    { level: logLevel, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    { write },
  );
  output.on('error', () => {});
  output.on('drain', () => {
    if (dropped > 0) log.error({ dropped }, 'Log lines were dropped, because their reader fell behind');
    dropped = 0;
  });
  process.once('exit', flush);
  return log;
}
