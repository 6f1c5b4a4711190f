import { MIB } from '@sendwell/core/bytes';
import type { Project } from '@sendwell/core/projects/project';
import type { Call } from '@sendwell/http/route';
import type { Store } from '@sendwell/store/db/store';
import { BYTES_PER_READ, readFirstPayloads } from '../../store/events/search.ts';

/** Gives a function that opens events' payloads in order, a few at a time, within what the call has reserved. */
export function openPayloads({ db, keyring }: Store, { project, reserve }: Pick<Call<Project>, 'project' | 'reserve'>) {
  let largest = 0;
  const allow = async (bytes: number) => {
    await reserve(bytes - largest + (largest === 0 ? BYTES_PER_READ : 0));
    largest = bytes;
  };
  return async function* (ids: string[]): AsyncGenerator<{ id: string; payload: Buffer | undefined }> {
    if (largest === 0) await allow(2 * MIB);
    for (let done = 0; done < ids.length;) {
      for (const { id, bytes, payload } of await readFirstPayloads(db, project.id, ids.slice(done), largest)) {
        if (bytes && !payload) {
          await allow(bytes);
          break;
        }
        done++;
        yield { id, payload: payload ? keyring.open(payload, project.id) : undefined };
      }
    }
  };
}
