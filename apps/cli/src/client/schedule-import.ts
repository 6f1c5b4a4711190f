import { type ScheduleInput, type Sendwell, ValidationError } from '@sendwell/sdk/index';
import { CommandError, problemsOf } from './failure.ts';
import { MAX_BATCH_BYTES, MAX_BATCH_ITEMS } from './import/limits.ts';
import { linesOf } from './import/lines.ts';
import { chunksOf, isObject, nameOf, toJsonValue, toText } from './input.ts';
import { plural, warn } from './output.ts';

interface Entry {
  /** The file and the line. */
  location: string;
  schedule: ScheduleInput;
}

async function* batchesIn(path: string): AsyncGenerator<Entry[]> {
  const keys = new Set<string>();
  let batch: Entry[] = [];
  let size = 0;
  for await (const { number, bytes } of linesOf(chunksOf(path))) {
    const location = `${nameOf(path)}:${number}`;
    if (!bytes) throw new CommandError(`${location} is longer than 16 MiB`);
    const text = toText(bytes, location).trim();
    if (text === '') continue;
    if (!/^\{.*\}$/s.test(text)) throw new CommandError(`${location}: Put one schedule on each line, as a JSON object`);
    const schedule = toJsonValue(text, location);
    if (!isObject(schedule) || typeof schedule.key !== 'string') {
      throw new CommandError(`${location}: key: Required, so that the import is safe to run again`);
    }
    if (keys.has(schedule.key)) throw new CommandError(`${location}: key: An earlier line has it too`);
    keys.add(schedule.key);
    if (batch.length === MAX_BATCH_ITEMS || (batch.length > 0 && size + bytes.length > MAX_BATCH_BYTES)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push({ location, schedule: schedule as unknown as ScheduleInput });
    size += bytes.length;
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
      await client.schedules.createBatch(batch.map(({ schedule }) => schedule)).catch((error: unknown) => {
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
