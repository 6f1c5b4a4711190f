import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { migrate } from '@sendwell/store/db/migrate';
import { enterFolder } from '../local/folder-lock.ts';
import { dataFolder } from '../local/folders.ts';
import { freePort, isAddressInUse, probePort } from '../local/free-port.ts';
import { startStores } from '../local/stores.ts';
import { type Arrival, type Receiver, startReceiver } from '../receiver.ts';
import { workingApiKey } from './dev-key.ts';
import { showArrival, showSettlement, showWelcome } from './dev-output.ts';
import { loadDevSettings } from './dev-settings.ts';
import { createLog } from './log.ts';
import { startBoth } from './serve.ts';
import type { Service } from './until-signal.ts';
import { withMetrics } from './with-metrics.ts';
import { withTraces } from './with-traces.ts';

/** Someone is waiting at the terminal, and an attempt that is cut short is repeated at the next start. */
const DRAIN_MS = 2000;

/** Takes the same port as last time when it can, because stored requests and schedules are aimed at it. */
async function startBuiltInReceiver(dir: string): Promise<Receiver> {
  const portFile = join(dir, 'receiver-port');
  const onArrival = (arrival: Arrival) => {
    showArrival(arrival);
    return 200;
  };
  const receiver = await readFile(portFile, 'utf8')
    .then((port) => startReceiver(Number(port), onArrival))
    .catch(async () => startReceiver(await freePort(), onArrival));
  await writeFile(portFile, new URL(receiver.url).port, { mode: 0o600 });
  return receiver;
}

const enterDataFolder = (dir: string) =>
  enterFolder(dir).catch((error: NodeJS.ErrnoException) => {
    const problem = isAddressInUse(error)
      ? `Another "sendwell dev" is using ${dir}. Stop it, or set`
      : `Cannot keep data in ${dir} (${error.code}). Set`;
    throw new Error(`${problem} SENDWELL_DATA_DIR to another folder.`);
  });

function abandon(error: Error): never {
  console.error(error.message);
  process.exit(1);
}

/** npm passes signals on, but a SIGKILL of `npm start` would leave us behind, holding the port and the data. */
function endWithParent(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.exit(1), 200).unref();
}

/** The whole product in one process. If a step fails the process exits, and its stores stop with it. */
export async function startDev(env: NodeJS.ProcessEnv): Promise<Service> {
  if (env.npm_lifecycle_event === 'start') endWithParent();
  const dir = dataFolder(env);
  const lock = await enterDataFolder(dir);
  const chosen = await loadDevSettings(env, dir);
  await probePort(chosen.port).catch((error: unknown) => {
    if (!isAddressInUse(error)) throw error;
    throw new Error(`Port ${chosen.port} is already in use. Stop what is using it, or set PORT to another.`);
  });

  const stores = await startStores({ dir, onProgress: console.error, onUnexpectedExit: abandon });
  const settings = { ...chosen, databaseUrl: stores.postgres.url, redisUrl: stores.redis.url };
  // The log shows only errors here, so the apps would migrate in silence.
  await migrate(settings.databaseUrl, { onProgress: console.log });
  const log = createLog(settings);
  const receiver = await startBuiltInReceiver(dir);
  const apps = await withTraces(settings, log, (tracer) =>
    withMetrics(settings, async ({ onAccepted, onSettled }) => {
      const both = await startBoth(settings, {
        log,
        tracer,
        onAccepted,
        onSettled(claim, settlement) {
          showSettlement(claim, settlement);
          onSettled?.(claim, settlement);
        },
      });
      const apiKey = await workingApiKey(both.store, settings, dir);
      showWelcome({ ...settings, apiKey, apiUrl: both.url, receiverUrl: receiver.url, dir });
      return { store: both.store, close: () => both.close({ drainMs: DRAIN_MS }) };
    }),
  );

  return {
    async close() {
      await apps.close();
      await Promise.all([receiver.close(), stores.stop()]);
      await lock.close();
    },
  };
}
