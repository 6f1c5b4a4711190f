import { createReadStream } from 'node:fs';
import type { ApiError } from '@sendwell/core/errors';
import { parseRelayedJson } from '@sendwell/core/json';
import { CommandError } from './failure.ts';

/** No route takes a larger body. */
export const MAX_INPUT_BYTES = 16 * 1024 * 1024;

const utf8 = new TextDecoder('utf-8', { fatal: true });

export const nameOf = (path: string) => (path === '-' ? 'standard input' : path);

/** The bytes of a file, or of standard input for `-`. */
export async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === '-' ? process.stdin : createReadStream(path);
  } catch (error) {
    throw new CommandError(`Cannot read ${nameOf(path)}: ${(error as Error).message}`);
  }
}

export async function readBytes(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(path)) {
    if ((size += chunk.length) > MAX_INPUT_BYTES) throw new CommandError(`${nameOf(path)} is larger than 16 MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Drops a byte-order mark. */
export function toText(bytes: Uint8Array, what: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new CommandError(`${what} is not UTF-8 text. Save it as UTF-8`);
  }
}

export const readText = async (path: string) => toText(await readBytes(path), nameOf(path));

/** Its numbers and the order of its keys reach the server as they are. */
export function toJsonValue(text: string, what: string): unknown {
  try {
    return parseRelayedJson(text);
  } catch (error) {
    throw new CommandError(`${what}: ${(error as ApiError).message.replace(/^json: /, '')}`);
  }
}

/** The file that an option's value names, as `@file` or `@-`. */
export const fileIn = (value: string) => (value.startsWith('@') ? value.slice(1) : undefined);

/** A secret in a file stays out of the shell's history and of the list of processes. */
export async function readSecret(value: string | undefined): Promise<string | undefined> {
  const path = value && fileIn(value);
  return path ? (await readText(path)).trim() : value;
}

/** An option's JSON body, given in place or in a file. */
export async function readJsonOption(value: string | undefined, flag: string): Promise<unknown> {
  if (value === undefined) return undefined;
  const path = fileIn(value);
  const text = path === undefined ? value : await readText(path);
  // It is checked on its own first, so that an error gives a position in the user's text.
  toJsonValue(text, path === undefined ? flag : nameOf(path));
  return (parseRelayedJson(`{"body":${text}}`, Infinity) as { body: unknown }).body;
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
