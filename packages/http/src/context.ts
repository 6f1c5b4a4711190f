import type { SpecContext } from '@sendwell/core/requests/spec';
import type { Settings } from '@sendwell/core/settings';
import { readClock } from '@sendwell/core/time';
import type { Tracer } from '@sendwell/core/tracing';
import type { Broker } from '@sendwell/queue/broker';
import type { WakeupPublisher } from '@sendwell/queue/wakeups';
import type { Log } from '@sendwell/runtime/log';
import type { Orm } from '@sendwell/store/db/prisma';
import type { Store } from '@sendwell/store/db/store';
import type { Intake } from './accept/intake.ts';
import type { ProjectKeys } from './auth/project-keys.ts';
import type { BodyReader } from './body-reader.ts';
import type { BulkTurns } from './bulk/turns.ts';
import type { CallLimiter } from './call-limiter.ts';

/** What the api's routes share. */
export interface ApiContext {
  settings: Settings;
  log: Log;
  /** Undefined unless spans are exported. */
  tracer: Tracer | undefined;
  store: Store;
  prisma: Orm;
  broker: Broker;
  wakeups: WakeupPublisher;
  intake: Intake;
  projectKeys: ProjectKeys;
  callLimiter: CallLimiter;
  bodies: BodyReader;
  bulkTurns: BulkTurns;
}

export const specContext = ({ settings, store }: ApiContext): SpecContext => ({
  guard: settings.guard,
  ...readClock(store.clock),
});
