import type { Log } from '@sendwell/core/log';
import type { SpecContext } from '@sendwell/core/requests/spec';
import type { Settings } from '@sendwell/core/settings';
import type { Broker } from '@sendwell/queue/broker';
import type { WakeupPublisher } from '@sendwell/queue/wakeups';
import type { Store } from '@sendwell/store/open';
import type { Orm } from '@sendwell/store/prisma';
import type { ProjectKeys } from './auth/project-keys.ts';
import type { CallLimiter } from './call-limiter.ts';
import type { BodyReader } from './http/body-reader.ts';
import type { Intake } from './intake.ts';

/** What the api's routes share. */
export interface ApiContext {
  settings: Settings;
  log: Log;
  store: Store;
  prisma: Orm;
  broker: Broker;
  wakeups: WakeupPublisher;
  intake: Intake;
  projectKeys: ProjectKeys;
  callLimiter: CallLimiter;
  bodies: BodyReader;
}

export const specContext = ({ settings, store }: ApiContext, traceparent?: string): SpecContext => ({
  guard: settings.guard,
  now: store.clock.now(),
  traceparent,
});
