import { MAX_INPUT_BYTES } from '../input.ts';

export interface Line {
  number: number;
  /** Undefined when it is longer than any route takes; such a line is never held in memory. */
  bytes: Buffer | undefined;
}

/** Splits at LF, CR LF or CR. Bytes pass through Latin-1 unchanged, so one line's bad UTF-8 spoils no other. */
export async function* linesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Line> {
  let [number, endedInReturn] = [0, false];
  let unfinished: string | undefined = '';
  const extended = (text: string) =>
    unfinished === undefined || unfinished.length + text.length > MAX_INPUT_BYTES ? undefined : unfinished + text;
  const line = (text: string | undefined): Line => ({
    number: ++number,
    bytes: text === undefined ? undefined : Buffer.from(text, 'latin1'),
  });
  for await (const chunk of chunks) {
    const text = chunk.toString('latin1');
    const parts = text.slice(endedInReturn && text.startsWith('\n') ? 1 : 0).split(/\r\n?|\n/);
    endedInReturn = text.endsWith('\r');
    const last = parts.pop()!;
    for (const part of parts) {
      yield line(extended(part));
      unfinished = '';
    }
    unfinished = extended(last);
  }
  if (unfinished !== '') yield line(unfinished);
}
