import type { Kind } from '@sendwell/core/delivery/model';
import { conflict } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { nounOf } from '@sendwell/core/requests/kinds';
import type { Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { cancelDeliveries, type Cancellation } from '@sendwell/store/deliveries/cancel';
import type { ApiContext } from '../context.ts';
import { respond } from '../envelope.ts';
import { commitChange, findFor } from './change.ts';
import { readDetail } from './read.ts';

/** Cancels at a caller's request. By default, running ones finish and are not retried. */
export const cancelIn = (
  sql: Sql,
  store: Store,
  projectId: string,
  ids: string[],
  running: Cancellation['running'] = 'mark',
) => cancelDeliveries(sql, store, { projectId, ids, reason: 'cancelled-by-admin', running });

/** The same in a transaction of its own. It gives the rows that changed. */
export const cancelNow = (context: ApiContext, projectId: string, ids: string[]) =>
  commitChange(context, (sql) => cancelIn(sql, context.store, projectId, ids));

export async function cancelOne(context: ApiContext, project: Project, id: string, kind: Kind) {
  await findFor('cancel', context.store, project, id, kind);
  const [changed] = await cancelNow(context, project.id, [id]);
  const detail = await readDetail(context, project, id, kind);
  if (changed?.status === 'delivering' || detail.status === 'delivering') return respond(202, detail);
  if (detail.status !== 'cancelled') throw conflict(`This ${nounOf(kind)} has already ${detail.status}`);
  return respond(200, detail);
}
