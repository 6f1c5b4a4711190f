import { MINUTE, SECOND } from '@sendwell/core/time';
import type { Task } from '@sendwell/runtime/tasks';
import { noteLateWork } from '@sendwell/store/alerts/backlog';
import { noteDestinations } from '@sendwell/store/alerts/destinations';
import { enqueueDueAlerts, pruneAlertCauses } from '@sendwell/store/alerts/send';
import type { DelivererContext } from '../context.ts';
import type { PendingWorkProbe } from './pending-work.ts';

/** Watches for trouble and enqueues alerts. While no project has an alert URL, these tasks run no statement. */
export function alerterTasks({ store, notify }: DelivererContext, pending: PendingWorkProbe): Task[] {
  const task = (name: string, everyMs: number, run: Task['run']): Task => ({
    name,
    everyMs,
    run: async () => (await pending()).any_alert_url && run(),
  });

  async function enqueue() {
    const wakeups = await store.db.transaction(async (sql) => {
      await noteDestinations(sql);
      return enqueueDueAlerts(sql, store);
    });
    notify(wakeups);
  }

  return [
    task('alerts', SECOND, enqueue),
    task('late work', 5 * SECOND, () => noteLateWork(store.db)),
    task('alert causes', MINUTE, () => pruneAlertCauses(store.db)),
  ];
}
