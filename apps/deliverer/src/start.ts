import { describeError } from '@sendwell/core/errors';
import type { Settings } from '@sendwell/core/settings';
import { MINUTE, SECOND } from '@sendwell/core/time';
import { endpointsAddOn } from '@sendwell/endpoints/add-on';
import type { Engine } from '@sendwell/http/add-on';
import { qstashAddOn } from '@sendwell/qstash/add-on';
import { Broker } from '@sendwell/queue/broker';
import { type Log, throttledLog } from '@sendwell/runtime/log';
import { startTasks, type Task } from '@sendwell/runtime/tasks';
import { Database, type Sql } from '@sendwell/store/db/sql';
import { openEngineDatabase } from '@sendwell/store/engine/database';
import { signOff } from '@sendwell/store/engine/heartbeat';
import { openStore } from '@sendwell/store/open';
import { logSettlements, type SettlementListener } from './attempt-log.ts';
import { ClaimsInFlight } from './complete/claims-in-flight.ts';
import { Completer } from './complete/completer.ts';
import type { DelivererContext } from './context.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import { Fetcher } from './dispatch/fetcher.ts';
import { Executor } from './execute/executor.ts';
import { slotsWithinFileLimit } from './execute/http/file-limit.ts';
import { HttpSender } from './execute/http/sender.ts';
import { startAttempt } from './execute/start-attempt.ts';
import { alerterTasks } from './maintenance/alerter.ts';
import { circuitSyncTask } from './maintenance/circuit-sync.ts';
import { expirerTask } from './maintenance/expirer.ts';
import { Heartbeat } from './maintenance/heartbeat.ts';
import { createPendingWorkProbe } from './maintenance/pending-work.ts';
import { pruningTasks } from './maintenance/pruner.ts';
import { startQueuePace } from './maintenance/queue-pace.ts';
import { rescuerTask } from './maintenance/rescuer.ts';
import { startSchedules } from './maintenance/schedules/start.ts';
import { Stager } from './maintenance/stager.ts';
import { startStats } from './maintenance/stats.ts';
import { Sweep } from './maintenance/sweep.ts';
import { timerHorizonTask } from './maintenance/timer-horizon.ts';
import { Notifier } from './notify/notifier.ts';
import { awaitTasks, drain, DRAIN_MS } from './shutdown.ts';

const ADD_ONS = [endpointsAddOn, qstashAddOn];

const ENGINE_CONNECTIONS = 8;

export interface Deliverer {
  sql: Sql;
  /** Stops taking work, and finishes or hands back its attempts. */
  close(options?: { drainMs?: number }): Promise<void>;
}

export interface DelivererOptions {
  log: Log;
  onSettled?: SettlementListener;
  /** Tests turn the routine sweep off, to show that wake-ups carry all the work. A whole pass is still made after a fault. */
  sweeps?: boolean;
}

/** The deliverer's composition root. */
export async function startDeliverer(
  settings: Settings,
  { log, onSettled, sweeps = true }: DelivererOptions,
): Promise<Deliverer> {
  const store = await openStore(settings, log, (store) => ADD_ONS.map((make) => make({ settings, log, store })));
  const { clock, directory, addOns } = store;
  const db = openEngineDatabase(settings.databaseUrl, ENGINE_CONNECTIONS);
  const heartbeatDb = openEngineDatabase(settings.databaseUrl, 1);
  const slowDb = new Database(settings.databaseUrl, { size: 1, timeoutMs: 10 * MINUTE });
  const broker = new Broker(settings.redisUrl, store.installationId, log);
  const context: DelivererContext = { settings, log, store, broker, notify: (wakeups) => notifier.notify(wakeups) };

  function complain(task: string) {
    const line = throttledLog(log, SECOND);
    return (error: unknown) => line('error', { task, error: describeError(error) }, 'A task failed and will run again');
  }

  const inFlight = new ClaimsInFlight();
  const dispatcher = new Dispatcher(slotsWithinFileLimit(settings.slots, log));
  const slots = dispatcher.capacity.total;
  const stager = new Stager(db, context.notify, complain('stager'));
  const notifier = new Notifier({
    db,
    broker,
    clock,
    isStopping: () => inFlight.isStopping,
    wakeLanes: (lanes) => fetcher.wake(lanes),
    stageIn: (delayMs) => stager.runIn(delayMs),
    onError: complain('hand-over'),
  });

  const stats = startStats(context);
  const pace = startQueuePace(context);
  const listeners = [logSettlements(log), stats.listener, pace.listener, ...(onSettled ? [onSettled] : [])];
  const sender = new HttpSender(settings.guard, slots, settings.proxy);
  const completer = new Completer(context, db, inFlight, (claims, write) => fetcher.withNextFetch(claims, write));
  const executor = new Executor({
    context,
    sender,
    completer,
    onEnded(claim, result) {
      notifier.claimEnded(claim, result);
      if (result) for (const listener of listeners) listener(claim, result.settlement);
    },
  });
  const fetcher: Fetcher = new Fetcher({
    db,
    dispatcher,
    inFlight,
    execute(running) {
      notifier.attemptStarted(running.claim);
      return startAttempt(attemptParts, running);
    },
    onStalledGroups: (groups) => notifier.notify({ groups }),
    onError: complain('fetch'),
  });

  const pending = createPendingWorkProbe(db);
  const heartbeat = new Heartbeat(heartbeatDb, inFlight.delivererId, dispatcher.capacity);
  const { destinations } = dispatcher;
  const circuitSync = circuitSyncTask({
    sql: db,
    log,
    directory,
    pending,
    destinations,
    share: (all) => fetcher.shareCircuits(all),
  });
  const attemptParts = { dispatcher, executor, circuits: circuitSync, onError: complain(circuitSync.name) };
  const sweep = new Sweep(context, db, pending, stager);

  // Nothing is claimed before others can see that this deliverer lives, or before it knows the open circuits.
  await Promise.all([heartbeat.run(), circuitSync.run(), broker.connect()]);
  notifier.listen(slots * 2);
  const schedules = startSchedules(context, pending, addOns);
  const wholePassesOnly: Task = {
    name: sweep.name,
    everyMs: SECOND,
    run: async () => sweep.isInWholePass && sweep.run(),
  };

  const engine: Engine = {
    sql: db,
    endWork: (claim, outcome) =>
      inFlight.withToken(async (claimant) => {
        const claims = await claim(claimant);
        await Promise.all(claims.map((each) => executor.conclude(each, outcome)));
        return claims.length;
      }),
  };
  const onTaskError = (task: Task, error: unknown) => complain(task.name)(error);
  const vitals: Task[] = [heartbeat, stats.task, pace.task, circuitSync];
  const maintenance: Task[] = [
    ...(sweeps ? [sweep, schedules.sweep] : [wholePassesOnly]),
    rescuerTask({ sql: db, log, inFlight, executor, heartbeat, onDeath: () => sweep.startWholePass() }),
    expirerTask(engine, pending),
    timerHorizonTask(context, db, pending),
    ...schedules.tasks,
    ...alerterTasks(context, pending),
    ...pruningTasks(context, slowDb, addOns),
    ...addOns.flatMap((addOn) => addOn.tasks?.(engine) ?? []),
  ];
  const stopVitals = startTasks(vitals, onTaskError);
  const stopMaintenance = startTasks(maintenance, onTaskError);
  log.info({ id: inFlight.delivererId, slots }, 'The deliverer is ready');

  return {
    sql: store.db,
    async close({ drainMs = DRAIN_MS } = {}) {
      inFlight.stopClaiming();
      // The other deliverers take over what only this one knows of. Fetches that are under way may add to it.
      const timers = stager.stop() ? [{ id: inFlight.delivererId, due_at: clock.now() }] : [];
      const handOff = () => notifier.notify({ lanes: dispatcher.pendingWakeups(), timers });
      const stopping = Promise.all([stopMaintenance(), broker.stopWorking().then(handOff)]);
      const flushed = await drain({ inFlight, sender, completer }, drainMs);
      if (flushed) {
        await awaitTasks(Promise.all([stopping, stopVitals()]));
        handOff();
        const lastWrites = [
          ...[...vitals, ...maintenance].filter((task) => task.runsAtStop).map((task) => task.run()),
          signOff(db, inFlight.delivererId),
          notifier.flushed(),
        ];
        await Promise.all(lastWrites).catch(complain('sign off'));
      } else void stopVitals();
      await Promise.all([broker.close(), db.close(), heartbeatDb.close(), slowDb.close(), store.close()]);
    },
  };
}
