import type { Claim } from '@sendwell/core/delivery/claim';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { placeOf } from '@sendwell/core/delivery/wakeups';
import { describeError } from '@sendwell/core/errors';
import type { Log } from '@sendwell/core/log';
import type { Settings } from '@sendwell/core/settings';
import { Broker } from '@sendwell/queue/broker';
import { isNear, workTimers } from '@sendwell/queue/timers';
import { WakeupPublisher, workDue } from '@sendwell/queue/wakeups';
import { openEngineDatabase } from '@sendwell/store/engine/database';
import { signOff } from '@sendwell/store/engine/heartbeat';
import { openStore } from '@sendwell/store/open';
import type { Sql } from '@sendwell/store/sql';
import { Alarm } from './alarm.ts';
import { logSettlements, type SettlementListener } from './attempt-log.ts';
import type { DelivererContext } from './context.ts';
import { Executor } from './execute/executor.ts';
import { Custody } from './custody.ts';
import { Followers } from './followers.ts';
import { Destinations } from './gate/destinations.ts';
import { Gate } from './gate/gate.ts';
import { Slots } from './gate/slots.ts';
import { jobPolicy } from './execute/policies/job.ts';
import { messagePolicy } from './execute/policies/message.ts';
import { requestPolicy } from './execute/policies/request.ts';
import { Recorder } from './recorder.ts';
import { startSchedules } from './schedules/start.ts';
import { slotsWithinFileLimit } from './execute/http/file-limit.ts';
import { Sender } from './execute/http/sender.ts';
import { drain, DRAIN_MS } from './shutdown.ts';
import { startDuties } from './upkeep/duties.ts';
import { Heartbeat } from './upkeep/heartbeat.ts';
import { createLookout } from './upkeep/lookout.ts';
import { restoreTimersDuty } from './upkeep/restore-timers.ts';
import { retentionDuties } from './upkeep/retention.ts';
import { startStats } from './upkeep/stats.ts';
import { sweepDuty } from './upkeep/sweep.ts';
import { takeOverDuties } from './upkeep/take-overs.ts';

export interface Deliverer {
  sql: Sql;
  /** Stops taking work, and finishes or hands back its attempts. */
  close(options?: { drainMs?: number }): Promise<void>;
}

/** The deliverer's composition root. */
export async function startDeliverer(
  settings: Settings,
  { log, onSettled }: { log: Log; onSettled?: SettlementListener },
): Promise<Deliverer> {
  const store = await openStore(settings, log);
  const { clock } = store;
  const db = openEngineDatabase(settings.databaseUrl);
  const broker = new Broker(settings.redisUrl, store.installationId, log);
  const publisher = new WakeupPublisher(broker, clock);
  const complain = (duty: string) => (error: unknown) =>
    log.error({ duty, error: describeError(error) }, 'A duty failed and will run again');

  const context: DelivererContext = {
    settings,
    log,
    store,
    broker,
    wake({ places, lines, timers = [] }) {
      for (const timer of timers) alarm.setIn(timer.due_at - clock.now());
      if (custody.mayClaim) gate.wake({ places, lines });
      publisher.publish(custody.mayClaim ? { timers } : { places, lines, timers });
    },
  };

  const custody = new Custody();
  const slots = new Slots(slotsWithinFileLimit(settings.slots, log));
  const destinations = new Destinations(clock, log);
  const followers = new Followers(clock);
  const sender = new Sender(settings.guard, slots.total, settings.proxy);
  const recorder = new Recorder(context, db, custody);
  const heartbeat = new Heartbeat(db, custody.id, slots);
  const alarm = new Alarm(db, context.wake, complain('alarm'));
  const stats = startStats(context);
  const listeners = [logSettlements(log), stats.listener, ...(onSettled ? [onSettled] : [])];

  function settled(claim: Claim, settlement: Settlement | undefined): void {
    const { status, due_at = 0, attempt } = settlement ?? {};
    const backsOff = status === 'scheduled' && isNear(due_at, clock.now());
    const followed = followers.ended(claim.id, backsOff ? { due_at, reason: attempt?.error ?? 'Waiting' } : undefined);
    if (status === 'queued') context.wake({ places: [placeOf(claim, due_at)] });
    else if (backsOff && followed) alarm.setIn(due_at - clock.now());
    else if (backsOff) context.wake({ timers: [{ id: claim.id, due_at }] });
    if (settlement) for (const listener of listeners) listener(claim, settlement);
  }

  const policies = {
    request: requestPolicy,
    callback: requestPolicy,
    job: jobPolicy(context),
    message: messagePolicy,
    message_callback: messagePolicy,
  };
  const executor = new Executor({ context, policies, sender, recorder, destinations, onSettled: settled });
  const gate = new Gate({
    db,
    clock,
    custody,
    slots,
    destinations,
    onError: complain('claim'),
    run(admitted) {
      followers.started(admitted.claim.id);
      return executor.deliver(admitted);
    },
  });

  // Nothing is claimed before others can see that this deliverer lives, or before it knows what is held.
  await Promise.all([heartbeat.run(), destinations.sync(db), broker.connect()]);
  workDue(broker, context.wake);
  workTimers(broker, clock, settings.slots * 2, (timer) => {
    alarm.setIn(timer.due_at - clock.now());
    return followers.follow(timer);
  });
  const lookout = createLookout(db);
  const onDutyError = (duty: { name: string }, error: unknown) => complain(duty.name)(error);
  const stopVitals = startDuties([heartbeat, stats.duty], onDutyError);
  const stopUpkeep = startDuties(
    [
      sweepDuty(db, lookout, gate, alarm, destinations),
      ...takeOverDuties({ context, sql: db, custody, executor, heartbeat, lookout }),
      restoreTimersDuty(context, db, lookout),
      ...startSchedules(context, lookout),
      ...retentionDuties(context),
    ],
    onDutyError,
  );
  log.info({ id: custody.id, slots: slots.total }, 'The deliverer is ready');

  return {
    sql: store.db,
    async close({ drainMs = DRAIN_MS } = {}) {
      custody.stopClaiming();
      alarm.stop();
      const stopping = Promise.all([stopUpkeep(), broker.stopWorking()]);
      const flushed = await drain({ custody, sender, recorder }, drainMs);
      if (flushed) {
        await Promise.all([stopping, stopVitals()]);
        await Promise.all([stats.duty.run(), signOff(db, custody.id)]).catch(complain('sign off'));
      } else void stopVitals();
      await Promise.all([broker.close(), db.close(), store.close()]);
    },
  };
}
