import { CommandError } from './failure.ts';
import { linesOf } from './import/lines.ts';
import { chunksOf, isObject, nameOf, toJsonValue, toText } from './input.ts';

export interface KeyedLine<Value> {
  /** The file and the line. */
  location: string;
  value: Value;
  bytes: number;
}

/** The objects of a JSON Lines file. Each must have a `key` of its own, so that its import is safe to run again. */
export async function* keyedLines<Value>(path: string, noun: string): AsyncGenerator<KeyedLine<Value>> {
  const keys = new Set<string>();
  for await (const { number, bytes } of linesOf(chunksOf(path))) {
    const location = `${nameOf(path)}:${number}`;
    if (!bytes) throw new CommandError(`${location} is longer than 16 MiB`);
    const text = toText(bytes, location).trim();
    if (text === '') continue;
    if (!/^\{.*\}$/s.test(text)) throw new CommandError(`${location}: Put one ${noun} on each line, as a JSON object`);
    const value = toJsonValue(text, location);
    if (!isObject(value) || typeof value.key !== 'string') {
      throw new CommandError(`${location}: key: Required, so that the import is safe to run again`);
    }
    if (keys.has(value.key)) throw new CommandError(`${location}: key: An earlier line has it too`);
    keys.add(value.key);
    yield { location, value: value as Value, bytes: bytes.length };
  }
}
