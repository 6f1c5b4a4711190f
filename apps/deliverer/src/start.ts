import { EXPIRED } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { PACE_WRITE_MS } from '@sendwell/core/queues/pace';
import type { Settings } from '@sendwell/core/settings';
import { MINUTE, SECOND } from '@sendwell/core/time';
import type { Tracer } from '@sendwell/core/tracing';
import { endpointsAddOn } from '@sendwell/endpoints/add-on';
import type { Engine } from '@sendwell/http/add-on';
import { qstashAddOn } from '@sendwell/qstash/add-on';
import { Broker } from '@sendwell/queue/broker';
import { type Log, throttledLog } from '@sendwell/runtime/log';
import { onlyEvery, startTasks, type Task } from '@sendwell/runtime/tasks';
import { Database } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { claimExpired } from '@sendwell/store/engine/claim-to-end';
import { openEngineDatabase } from '@sendwell/store/engine/database';
import { signOff } from '@sendwell/store/engine/heartbeat';
import { openStore } from '@sendwell/store/open';
import { foldStats } from '@sendwell/store/projects/stats';
import { logSettlements, type SettlementListener } from './attempt-log.ts';
import { ClaimsInFlight } from './complete/claims-in-flight.ts';
import { Completer } from './complete/completer.ts';
import type { DelivererContext } from './context.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import { Fetcher } from './dispatch/fetcher.ts';
import { Executor } from './execute/executor.ts';
import { slotsWithinFileLimit } from './execute/http/file-limit.ts';
import { HttpSender } from './execute/http/sender.ts';
import { alertSteps } from './maintenance/alerts.ts';
import { circuitSync } from './maintenance/circuit-sync.ts';
import { Heartbeat } from './maintenance/heartbeat.ts';
import { housekeepingSteps } from './maintenance/housekeeping.ts';
import { createPendingWorkProbe, isWithin } from './maintenance/pending-work.ts';
import { startQueuePace } from './maintenance/queue-pace.ts';
import { rescuer } from './maintenance/rescuer.ts';
import { Stager } from './maintenance/stager.ts';
import { startStats } from './maintenance/stats.ts';
import { Sweep } from './maintenance/sweep.ts';
import { timerHorizon } from './maintenance/timer-horizon.ts';
import { Notifier } from './notify/notifier.ts';
import { startSchedules } from './schedule/start.ts';
import { REPORT_EVERY_MS } from './schedule/watch.ts';
import { awaitTasks, drain, DRAIN_MS } from './shutdown.ts';

const ADD_ONS = [endpointsAddOn, qstashAddOn];

const ENGINE_CONNECTIONS = 8;

export interface Deliverer {
  store: Store;
  /** Stops taking work, and finishes or hands back its attempts. */
  close(options?: { drainMs?: number }): Promise<void>;
}

export interface DelivererOptions {
  log: Log;
  tracer?: Tracer;
  onSettled?: SettlementListener;
  /** Tests turn the routine sweep off, to show that wake-ups carry all the work. A whole pass is still made after a fault. */
  sweeps?: boolean;
}

/** The deliverer's composition root. */
export async function startDeliverer(
  settings: Settings,
  { log, tracer, onSettled, sweeps = true }: DelivererOptions,
): Promise<Deliverer> {
  const store = await openStore(settings, log, (store) => ADD_ONS.map((make) => make({ settings, log, store })));
  const { clock, directory, addOns } = store;
  const db = openEngineDatabase(settings.databaseUrl, ENGINE_CONNECTIONS);
  const heartbeatDb = openEngineDatabase(settings.databaseUrl, 1);
  const slowDb = new Database(settings.databaseUrl, { size: 1, timeoutMs: 10 * MINUTE });
  const broker = new Broker(settings.redisUrl, store.installationId, log);
  const context: DelivererContext = {
    settings,
    log,
    tracer,
    store,
    broker,
    notify: (wakeups) => notifier.notify(wakeups),
  };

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
  const pending = createPendingWorkProbe(db);
  const circuits = circuitSync({
    sql: db,
    log,
    directory,
    pending,
    destinations: dispatcher.destinations,
    share: (all) => fetcher.shareCircuits(all),
  });
  const completer = new Completer({
    context,
    db,
    inFlight,
    withNextFetch: (claims, write) => fetcher.withNextFetch(claims, write),
    onEnded(claim, result) {
      notifier.claimEnded(claim, result);
      if (result) for (const listener of listeners) listener(claim, result.settlement);
    },
  });
  const executor = new Executor({ context, dispatcher, circuits, sender, completer, onError: complain('circuits') });
  const fetcher: Fetcher = new Fetcher({
    db,
    dispatcher,
    inFlight,
    execute(running) {
      notifier.attemptStarted(running.claim);
      return executor.deliver(running);
    },
    onStalledGroups: (groups) => notifier.notify({ groups }),
    onError: complain('fetch'),
  });

  const heartbeat = new Heartbeat(heartbeatDb, inFlight.delivererId, dispatcher.capacity);
  const sweep = new Sweep(context, db, pending, stager);

  // Nothing is claimed before others can see that this deliverer lives, or before it knows the open circuits.
  await Promise.all([heartbeat.run(), circuits.run(), broker.connect()]);
  notifier.listen(slots * 2);
  const schedules = startSchedules(context, pending, addOns);

  const engine: Engine = {
    sql: db,
    notify: context.notify,
    endWork: (claim, outcome) =>
      inFlight.withToken(async (claimant) => {
        const claims = await claim(claimant);
        await Promise.all(claims.map((each) => executor.conclude(each, outcome)));
        return claims.length;
      }),
  };
  const expire = async () =>
    isWithin((await pending()).expiry_in_ms, 0) &&
    (await engine.endWork((claimant) => claimExpired(db, claimant), EXPIRED)) > 0;
  const rescue = rescuer({ sql: db, log, inFlight, executor, heartbeat, onDeath: () => sweep.startWholePass() });
  const sweepLanes = async () => (sweeps || sweep.isInWholePass) && sweep.run();
  const { retention, erasures, ...housekeeping } = housekeepingSteps(context, slowDb, addOns);
  const writes: Task['steps'] = { stats: stats.run, pace: pace.run };
  const endings: Task['steps'] = { expire };
  for (const addOn of addOns) {
    Object.assign(writes, addOn.writeSteps);
    Object.assign(endings, addOn.endSteps?.(engine));
  }

  // These go on while attempts are drained at a stop.
  const vitals: Task[] = [
    { everyMs: SECOND, steps: { heartbeat: () => heartbeat.run() } },
    { everyMs: SECOND, steps: { circuits: circuits.run } },
    { everyMs: PACE_WRITE_MS, steps: writes },
  ];
  const maintenance: Task[] = [
    { everyMs: SECOND, steps: { rescue } },
    { everyMs: SECOND, steps: { sweepLanes, sweepSchedules: async () => sweeps && schedules.fireDue() } },
    // A late report would count as an outage, and the runs in it as missed.
    { everyMs: REPORT_EVERY_MS, steps: { watchSchedules: schedules.watch } },
    // Only these wait for Redis.
    {
      everyMs: SECOND,
      steps: {
        timers: onlyEvery(3 * SECOND, timerHorizon(context, db, pending)),
        schedulers: schedules.syncSchedulers,
      },
    },
    { everyMs: SECOND, steps: endings },
    { everyMs: SECOND, steps: alertSteps(context, pending) },
    { everyMs: 2 * SECOND, steps: { foldStats: () => foldStats(store.db), erasures } },
    { everyMs: MINUTE, steps: { checkSchedules: schedules.check, ...housekeeping } },
    { everyMs: MINUTE, steps: { retention } },
  ];
  const stopVitals = startTasks(vitals, (step, error) => complain(step)(error));
  const stopMaintenance = startTasks(maintenance, (step, error) => complain(step)(error));
  log.info({ id: inFlight.delivererId, slots }, 'The deliverer is ready');

  return {
    store,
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
          ...Object.values(writes).map((write) => write()),
          circuits.reportNow(),
          signOff(db, inFlight.delivererId),
          notifier.flushed(),
        ];
        await Promise.all(lastWrites).catch(complain('sign off'));
      } else void stopVitals();
      await Promise.all([broker.close(), db.close(), heartbeatDb.close(), slowDb.close(), store.close()]);
    },
  };
}
