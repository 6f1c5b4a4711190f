import type { Kind } from '@sendwell/core/delivery/model';
import { conflict, invalid } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { nounOf } from '@sendwell/core/requests/kinds';
import type { Idempotency } from '@sendwell/store/db/idempotency';
import type { Database } from '@sendwell/store/db/sql';
import { moveWaiting, type NewTime } from '@sendwell/store/deliveries/move';
import type { ApiContext } from '../context.ts';
import { respond } from '../envelope.ts';
import { commitOnce } from '../idempotency.ts';
import { changeOf, findFor } from './change.ts';
import { readDetail } from './read.ts';

/** Gives a waiting delivery another time. Without one it is due now, and if it already was, it stays in its place. */
export async function moveOne(
  context: ApiContext,
  { project, idempotency }: { project: Project; idempotency?: Idempotency | undefined },
  id: string,
  kind: Kind,
  to?: NewTime,
) {
  const { store } = context;
  await findFor('send-now', store, project, id, kind);
  return commitOnce(context, idempotency, async (sql) => {
    const { rows, wakeups } = changeOf(await moveWaiting(sql, project.id, [id], to));
    const detail = await readDetail({ ...context, store: { ...store, db: sql as Database } }, project, id, kind);
    if (!detail.waiting)
      throw conflict(
        `Only a waiting ${nounOf(kind)} can be ${to ? 'moved' : 'sent now'}, and this one is ${detail.status}`,
      );
    const { expires_at } = detail;
    if (rows.length === 0 && expires_at && Date.parse(expires_at) <= (to?.scheduled_at ?? store.clock.latest())) {
      const problem = `It expires at ${expires_at}, so it would fail without being sent`;
      throw to ? invalid({ [to.scheduled_as ? 'scheduled_at' : 'delay']: [problem] }) : conflict(problem);
    }
    return { response: respond(200, detail), wakeups };
  });
}
