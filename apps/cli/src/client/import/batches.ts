import { CommandError } from '../failure.ts';
import { isObject, toJsonValue, toText } from '../input.ts';
import { identityOf } from './identity.ts';
import { MAX_BATCH_BYTES, MAX_BATCH_ITEMS } from './limits.ts';
import type { Line } from './lines.ts';

export interface Entry {
  line: number;
  identity: string;
  request: Record<string, unknown>;
}

export interface Reader {
  wasSent(identity: string): boolean;
  reject(line: number, problem: string): void;
}

/** A `CommandError` says what is wrong with the line. */
function readRequest(bytes: Buffer | undefined): unknown {
  if (!bytes) throw new CommandError('It is longer than 16 MiB');
  const text = toText(bytes, 'It').trim();
  return text === '' ? undefined : toJsonValue(text, '');
}

/** In another format, a line that happens to be a request must not be sent. */
function checkFormat({ number, bytes }: Line): void {
  const start = bytes ? toText(bytes, `Line ${number}`).trim() : '';
  if (!start.startsWith('[') && start !== '{') return;
  const convert = start === '{' ? 'jq -c .' : `jq -c '.[]'`;
  throw new CommandError(`The file is JSON, not JSON Lines. Put one request on each line, as ${convert} does`);
}

/** The requests that are still to be sent, in order, in batches that the API takes. */
export async function* batchesOf(lines: AsyncIterable<Line>, reader: Reader): AsyncGenerator<Entry[]> {
  let batch: Entry[] = [];
  let size = 0;
  let isFirst = true;
  for await (const line of lines) {
    if (isFirst) checkFormat(line);
    let request: unknown;
    try {
      request = readRequest(line.bytes);
      if (request === undefined) continue;
      if (!isObject(request)) throw new CommandError('It must be a JSON object, such as {"url": "https://..."}');
    } catch (error) {
      reader.reject(line.number, (error as Error).message.replace(/^: /, ''));
      continue;
    }
    isFirst = false;
    const identity = identityOf(request);
    if (reader.wasSent(identity)) continue;
    size += line.bytes!.length;
    if (batch.length === MAX_BATCH_ITEMS || (batch.length > 0 && size > MAX_BATCH_BYTES)) {
      yield batch;
      [batch, size] = [[], line.bytes!.length];
    }
    batch.push({ line: line.number, identity, request });
  }
  if (batch.length > 0) yield batch;
}
