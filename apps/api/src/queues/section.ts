import { conflict } from '@sendwell/core/errors';
import { queueName } from '@sendwell/core/fields';
import { viewLimits, wholeLimitsOf } from '@sendwell/core/queues/objects';
import { queueInput } from '@sendwell/core/queues/schemas';
import { keysOf, section } from '@sendwell/http/apply/section';
import { inTransaction } from '@sendwell/store/db/prisma';
import { busyAmong, changingLimits, writeQueues } from '@sendwell/store/queues/many';
import { deleteQueueIfIdle } from '@sendwell/store/queues/settings';

const BUSY = 'It cannot be pruned while it has unfinished work: let that finish, or cancel it';

export const queueSection = section({
  name: 'queues',
  key: queueName,
  entry: queueInput,
  steps({ context: { prisma, store, wakeups }, caller, refuse }) {
    const project_id = caller.project.id;
    return {
      async compare(entries) {
        const stored = await prisma.queue.findMany({ where: { project_id, name: { in: keysOf(entries) } } });
        return entries.map(([key, entry]) => {
          const before = stored.find(({ name }) => name === key);
          return { key, before: before && viewLimits(before), after: viewLimits(wholeLimitsOf(entry)) };
        });
      },
      async write(entries) {
        const queues = entries.map(([name, entry]) => ({ name, ...wholeLimitsOf(entry) }));
        const commit = () =>
          inTransaction(prisma, (tx) => writeQueues(tx, project_id, queues, new Date(store.clock.now()), true));
        wakeups.publish(await changingLimits(store.db, project_id, queues, commit));
      },
      async created() {
        const rows = await prisma.queue.findMany({ where: { project_id, from_apply: true }, select: { name: true } });
        return rows.map(({ name }) => name);
      },
      async checkRemoval(keys) {
        const queues = keys.map((name) => ({ name }));
        for (const { name } of await busyAmong(store.db, project_id, queues)) refuse(name, BUSY);
      },
      remove: (keys) =>
        store.db.transaction(async (sql) => {
          for (const name of keys)
            if ((await deleteQueueIfIdle(sql, project_id, name)) === 'busy') throw conflict(`${name}: ${BUSY}`);
        }),
    };
  },
});
