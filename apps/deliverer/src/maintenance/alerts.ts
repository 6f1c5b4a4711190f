import { MINUTE, SECOND } from '@sendwell/core/time';
import { onlyEvery, type Step } from '@sendwell/runtime/tasks';
import { noteLateWork } from '@sendwell/store/alerts/backlog';
import { noteDestinations } from '@sendwell/store/alerts/destinations';
import { enqueueDueAlerts, pruneAlertCauses } from '@sendwell/store/alerts/send';
import type { DelivererContext } from '../context.ts';
import type { PendingWorkProbe } from './pending-work.ts';

/** Watches for trouble and enqueues alerts. While no project has an alert URL, these steps run no statement. */
export function alertSteps({ store, notify }: DelivererContext, pending: PendingWorkProbe) {
  const ifWanted = (step: Step) => async () => (await pending()).any_alert_url && step();

  async function enqueue() {
    const wakeups = await store.db.transaction(async (sql) => {
      await noteDestinations(sql);
      return enqueueDueAlerts(sql, store);
    });
    notify(wakeups);
  }

  return {
    lateWork: onlyEvery(
      5 * SECOND,
      ifWanted(() => noteLateWork(store.db)),
    ),
    alertCauses: onlyEvery(
      MINUTE,
      ifWanted(() => pruneAlertCauses(store.db)),
    ),
    alerts: ifWanted(enqueue),
  };
}
