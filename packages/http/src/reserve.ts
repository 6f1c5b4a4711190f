import { KB } from '@sendwell/core/bytes';

/** What to reserve for an item of a list. The largest are three times this, but what is only read has few copies. */
export const ITEM_BYTES = 8 * KB;

/**
 * Sets memory aside for what a call is about to read or build, until its response is made. Each use adds to the last.
 * It waits a moment for room, and then throws a 503, so do not use it while holding a lock or a connection.
 * `bytes` is the size of the data itself: the budget allows for the copies that are made of it.
 */
export type Reserve = (bytes: number, beforeWaiting?: () => void) => Promise<void>;

/** For a read whose size is not known before. If there is no room for it, it is let go, and read again once there is. */
export async function readReserved<Value extends object>(
  reserve: Reserve,
  read: () => Promise<Value>,
  sizeOf: (value: Value) => number,
): Promise<Value> {
  let value: Value | undefined = await read();
  await reserve(sizeOf(value), () => (value = undefined));
  return (value as Value | undefined) ?? read();
}
