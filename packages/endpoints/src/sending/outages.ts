import type { Engine } from '@sendwell/http/add-on';
import type { Step } from '@sendwell/runtime/tasks';
import type { Database } from '@sendwell/store/db/sql';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { moveWaiting } from '@sendwell/store/deliveries/move';
import { closeOutage, type EndedOutage, endedOutages, retriesOf } from '../store/endpoints/outages.ts';

/** Makes due the retries of events that wait only because of an outage that has ended. Endpoints take turns, a page each. */
export function bringRetriesForward(db: Database, { sql, notify }: Engine): Step {
  let turns: { outage: EndedOutage; after?: { due_at: Date; id: string } }[] = [];
  return async () => {
    if (turns.length === 0) turns = (await endedOutages(sql)).map((outage) => ({ outage }));
    const turn = turns.shift();
    if (!turn) return false;
    const { outage } = turn;
    const { ids, last } = await retriesOf(sql, outage, turn.after);
    if (ids.length > 0)
      notify(wakeupsAfterChange(await db.transaction((tx) => moveWaiting(tx, outage.project_id, ids))));
    if (last) turns.push({ outage, after: last });
    else await closeOutage(sql, outage);
    return true;
  };
}
