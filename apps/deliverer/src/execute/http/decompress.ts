import type { Transform } from 'node:stream';
import zlib from 'node:zlib';

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', zlib.createUnzip],
  ['x-gzip', zlib.createUnzip],
  ['deflate', zlib.createUnzip],
  ['br', zlib.createBrotliDecompress],
]);

/** How much more of a compressed body to keep, since its start may be larger than what it unpacks to. */
export const COMPRESSION_MARGIN_BYTES = 4096;

/** Up to `maxBytes` of what the start of a body unpacks to, or undefined if it is not in the encoding that it claims. */
export function decompressStart(body: Buffer, encoding: string, maxBytes: number): Promise<Buffer | undefined> {
  const stream = DECOMPRESSORS.get(encoding.toLowerCase())?.();
  return new Promise((resolve) => {
    if (!stream) return resolve(undefined);
    const chunks: Buffer[] = [];
    let size = 0;
    // The input is usually cut short, so an error is an ordinary way for the output to end.
    const finish = () => {
      stream.destroy();
      resolve(size > 0 ? Buffer.concat(chunks, Math.min(size, maxBytes)) : undefined);
    };
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= maxBytes) finish();
    });
    stream.on('error', finish).on('end', finish).write(body);
    // Ending it in the same step would report the truncation before the output.
    stream.write(Buffer.alloc(0), () => stream.end());
  });
}
