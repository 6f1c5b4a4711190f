import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import type { Services } from '@sendwell/http/add-on';
import { noteRefusals, type Refusals } from '../../store/sources/refusals.ts';
import type { OpenSource } from './lookup.ts';

/** Gives a function that counts a refused call. A flood of them costs one write a second for each source. */
export function refusalCounter({ store, log }: Services) {
  const unwritten = new Map<string, Refusals>();

  async function keepWriting(source: OpenSource, refusals: Refusals): Promise<void> {
    while (refusals.count > 0) {
      const taken = { ...refusals };
      refusals.count = 0;
      await noteRefusals(store.db, source, taken, store.clock.now()).catch((error: unknown) =>
        log.warn({ source_id: source.id, error: describeError(error) }, "A source's refusals were not counted"),
      );
      await sleep(SECOND, undefined, { ref: false });
    }
    unwritten.delete(source.id);
  }

  return (source: OpenSource, reason: string): void => {
    const refusals = unwritten.get(source.id);
    if (refusals) return void Object.assign(refusals, { count: refusals.count + 1, reason });
    unwritten.set(source.id, { count: 1, reason });
    void keepWriting(source, unwritten.get(source.id)!);
  };
}
