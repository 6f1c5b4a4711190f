import type { Settings } from '@sendwell/core/settings';
import { mountQstash } from '@sendwell/qstash/routes/mount';
import { messageReplayRules } from '@sendwell/qstash/store/replay-rules';
import { Broker } from '@sendwell/queue/broker';
import { WakeupPublisher } from '@sendwell/queue/wakeups';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Log } from '@sendwell/runtime/log';
import { openStore } from '@sendwell/store/open';
import { createPrisma } from '@sendwell/store/prisma';
import { ensureDefaultKey } from '@sendwell/store/projects/api-keys';
import type { Sql } from '@sendwell/store/sql';
import { createApp } from './app.ts';
import { ProjectKeys } from './auth/project-keys.ts';
import { BulkTurns } from './bulk/turns.ts';
import { CallLimiter } from './call-limiter.ts';
import type { ApiContext } from './context.ts';
import { BodyReader } from './http/body-reader.ts';
import { Budget } from './http/budget.ts';
import { closeServer, createServer, listen, listenOnSocket } from './http/server.ts';
import { type AcceptListener, Intake } from './intake.ts';

export interface Api {
  url: string;
  sql: Sql;
  close(): Promise<void>;
}

export interface ApiOptions {
  log: Log;
  onAccepted?: AcceptListener;
  /** How long a closing api leaves idle connections open, for calls that are already on their way. */
  lingerMs?: number;
  budget?: Budget;
}

/** The api's composition root. */
export async function startApi(
  settings: Settings,
  { log, onAccepted, lingerMs = 0, budget = new Budget() }: ApiOptions,
): Promise<Api> {
  const store = await openStore(settings, log);
  const broker = new Broker(settings.redisUrl, store.installationId, log);
  const closeStores = async () => {
    await Promise.all([broker.close(), store.close()]);
  };
  try {
    if (settings.apiKey && !(await ensureDefaultKey(store, settings.apiKey))) {
      log.warn({}, 'SENDWELL_API_KEY holds a key that was revoked, and it stays revoked. Set a new one');
    }
    const wakeups = new WakeupPublisher(broker, store.clock);
    const turns = new FairTurns();
    const context: ApiContext = {
      settings,
      log,
      store,
      prisma: createPrisma(store.db),
      broker,
      wakeups,
      intake: new Intake(store, wakeups, turns, onAccepted),
      projectKeys: new ProjectKeys(store.db, settings.retentionDays),
      callLimiter: new CallLimiter(store.clock),
      bodies: new BodyReader(turns, budget),
      bulkTurns: new BulkTurns(),
      replayRules: { message: messageReplayRules },
    };
    const app = createApp(context, mountQstash);
    await Promise.all([broker.connect(), store.db.warmUp()]);
    const server = createServer(app);
    const url = await (settings.socket
      ? listenOnSocket(server, settings.socket)
      : listen(server, settings.host, settings.port, 'PORT'));
    log.info({ url }, 'The api is ready');
    return { url, sql: store.db, close: () => closeServer(server, lingerMs).then(closeStores) };
  } catch (error) {
    await closeStores();
    throw error;
  }
}
