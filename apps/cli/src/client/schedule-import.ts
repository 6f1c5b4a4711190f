import { type ScheduleInput, type Sendwell, ValidationError } from '@sendwell/sdk/index';
import { CommandError, problemsOf } from './failure.ts';
import { MAX_BATCH_BYTES, MAX_BATCH_ITEMS } from './import/limits.ts';
import { type KeyedLine, keyedLines } from './keyed-lines.ts';
import { plural, warn } from './output.ts';

type Entry = KeyedLine<ScheduleInput>;

async function* batchesIn(path: string): AsyncGenerator<Entry[]> {
  let batch: Entry[] = [];
  let size = 0;
  for await (const entry of keyedLines<ScheduleInput>(path, 'schedule')) {
    if (batch.length === MAX_BATCH_ITEMS || (batch.length > 0 && size + entry.bytes > MAX_BATCH_BYTES)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(entry);
    size += entry.bytes;
  }
  if (batch.length > 0) yield batch;
}

/** The same error, with each `schedules.3.name` turned into a line of the file. */
function byLine(error: unknown, batch: Entry[]): unknown {
  if (!(error instanceof ValidationError)) return error;
  const inFile = (path: string) =>
    path.replace(/^schedules\.(\d+)\.?/, (_, index: string) => `${batch[Number(index)]!.location}: `);
  return new CommandError(
    problemsOf(error)
      .map(([path, problem]) => `${inFile(path)}: ${problem}`)
      .join('; '),
  );
}

/** Creates or replaces the schedules of a JSON Lines file, and gives their number. It stops at the first bad batch. */
export async function importSchedules(client: Sendwell, path: string, quiet = false): Promise<number> {
  let saved = 0;
  try {
    for await (const batch of batchesIn(path)) {
      await client.schedules.createBatch(batch.map(({ value }) => value)).catch((error: unknown) => {
        throw byLine(error, batch);
      });
      saved += batch.length;
    }
    return saved;
  } catch (error) {
    if (saved > 0 && !quiet) warn(`Saved the first ${plural(saved, 'schedule')}. It is safe to run the import again.`);
    throw error;
  }
}
