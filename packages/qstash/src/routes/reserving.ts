import type { Reserve } from '@sendwell/http/reserve';

/** For a loop that lets go of one piece before it takes the next. It reserves only as much as the largest. */
export function reusing(reserve: Reserve): Reserve {
  let held = 0;
  return async (bytes, beforeWaiting) => {
    if (bytes <= held) return;
    await reserve(bytes - held, beforeWaiting);
    held = bytes;
  };
}

export const sizeOfJson = (value: object) => JSON.stringify(value).length;
