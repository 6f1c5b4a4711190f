import type { Settings } from '@sendwell/core/settings';
import type { Tracer } from '@sendwell/core/tracing';
import { endpointsAddOn } from '@sendwell/endpoints/add-on';
import { type AcceptListener, Intake } from '@sendwell/http/accept/intake';
import { ProjectKeys } from '@sendwell/http/auth/project-keys';
import { BodyReader } from '@sendwell/http/body-reader';
import { Budget } from '@sendwell/http/budget';
import { BulkTurns } from '@sendwell/http/bulk/turns';
import { CallLimiter } from '@sendwell/http/call-limiter';
import type { ApiContext } from '@sendwell/http/context';
import { qstashAddOn } from '@sendwell/qstash/add-on';
import { Broker } from '@sendwell/queue/broker';
import { WakeupPublisher } from '@sendwell/queue/wakeups';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Log } from '@sendwell/runtime/log';
import { createPrisma } from '@sendwell/store/db/prisma';
import type { Store } from '@sendwell/store/db/store';
import { openStore } from '@sendwell/store/open';
import { ensureDefaultKey } from '@sendwell/store/projects/api-keys';
import { createApp } from './app.ts';
import { routeTable, type RouteTable } from './routes.ts';
import { closeServer, createServer, listen, listenOnSocket } from './server.ts';

const ADD_ONS = [endpointsAddOn, qstashAddOn];

/** The routes of /v1, to be described and not called. They use their context only in a call. */
export function describeRoutes(): RouteTable {
  const context = { store: {}, settings: {} } as ApiContext;
  return routeTable(
    context,
    ADD_ONS.map((make) => make(context)),
  );
}

export interface Api {
  url: string;
  store: Store;
  close(): Promise<void>;
}

export interface ApiOptions {
  log: Log;
  tracer?: Tracer;
  onAccepted?: AcceptListener;
  /** How long a closing api leaves idle connections open, for calls that are already on their way. */
  lingerMs?: number;
  budget?: Budget;
}

/** The api's composition root. */
export async function startApi(
  settings: Settings,
  { log, tracer, onAccepted, lingerMs = 0, budget = new Budget() }: ApiOptions,
): Promise<Api> {
  const store = await openStore(settings, log, (store) => ADD_ONS.map((make) => make({ settings, log, store })));
  const broker = new Broker(settings.redisUrl, store.installationId, log);
  const closeStores = async () => {
    await Promise.all([broker.close(), store.close()]);
  };
  try {
    if (settings.apiKey && !(await ensureDefaultKey(store, settings.apiKey, settings.apiKeyScopes))) {
      log.warn({}, 'SENDWELL_API_KEY holds a key that was revoked, and it stays revoked. Set a new one');
    }
    const wakeups = new WakeupPublisher(broker, store.clock);
    const turns = new FairTurns();
    const context: ApiContext = {
      settings,
      log,
      tracer,
      store,
      prisma: createPrisma(store.db),
      broker,
      wakeups,
      intake: new Intake({ store, wakeups, turns, onAccepted }),
      projectKeys: new ProjectKeys(store, settings.retentionDays),
      callLimiter: new CallLimiter(store.clock),
      bodies: new BodyReader(turns, budget),
      bulkTurns: new BulkTurns(),
    };
    const app = createApp(context, store.addOns);
    await Promise.all([broker.connect(), store.db.warmUp()]);
    const server = createServer(app);
    const url = await (settings.socket
      ? listenOnSocket(server, settings.socket)
      : listen(server, settings.host, settings.port, 'PORT'));
    log.info({ url }, 'The api is ready');
    return { url, store, close: () => closeServer(server, lingerMs).then(closeStores) };
  } catch (error) {
    await closeStores();
    throw error;
  }
}
