import type { Settings } from '@sendwell/core/settings';
import type { Tracer } from '@sendwell/core/tracing';
import type { Log } from '@sendwell/runtime/log';
import { readVersion } from '@sendwell/runtime/version';
import type { Store } from '@sendwell/store/db/store';
import type { Command } from 'commander';
import { runUntilSignal, type Service } from './until-signal.ts';
import { withMetrics } from './with-metrics.ts';
import { withTraces } from './with-traces.ts';

const SETTINGS_HELP = `
Settings come from the environment. DATABASE_URL, REDIS_URL and SENDWELL_ENCRYPTION_KEY are required.`;

const DEV_HELP = `
Settings:
  PORT               The API's port (default 8080)
  SENDWELL_DATA_DIR  Where data and keys are kept (default ~/.local/share/sendwell)`;

/** Longer than the 2 s for which the nginx example keeps an idle connection, so that nginx is the one to close it. */
const LINGER_MS = 3000;

type Start = (
  settings: Settings,
  options: { log: Log; tracer?: Tracer; lingerMs: number; onServing: () => void },
) => Promise<Service & { store: Store }>;

const run = (load: () => Promise<Start>) =>
  runUntilSignal(async (onServing) => {
    const [{ loadSettings }, { createLog }] = await Promise.all([
      import('@sendwell/core/settings'),
      import('./log.ts'),
    ]);
    const settings = loadSettings(process.env);
    const log = createLog(settings);
    log.info({ version: readVersion() }, 'Sendwell is starting');
    return withTraces(settings, log, (tracer) =>
      withMetrics(settings, async (hooks) =>
        (await load())(settings, { log, tracer, lingerMs: LINGER_MS, onServing, ...hooks }),
      ),
    );
  });

/** Registers the commands that run Sendwell itself. Each imports its code when it runs, so no other pays for it. */
export function addServerCommands(program: Command): void {
  const command = (name: string, description: string) =>
    program.command(name).description(description).helpGroup('Server:');

  command('dev', 'Run everything on loopback, with a private Postgres and Redis')
    .addHelpText('after', DEV_HELP)
    .action(() => runUntilSignal(async () => (await import('./dev.ts')).startDev(process.env)));

  command('serve', 'Run the api and a deliverer in one process')
    .addHelpText('after', SETTINGS_HELP)
    .action(() => run(async () => (await import('./serve.ts')).startBoth));

  command('api', 'Serve the HTTP API and the console')
    .addHelpText('after', SETTINGS_HELP)
    .action(() => run(async () => (await import('@sendwell/api/start')).startApi));

  command('deliverer', 'Deliver requests, fire schedules and run maintenance')
    .addHelpText('after', SETTINGS_HELP)
    .action(() => run(async () => (await import('@sendwell/deliverer/start')).startDeliverer));

  command('migrate', 'Apply migrations to the database at DATABASE_URL').action(async () => {
    const { loadDatabaseUrl } = await import('@sendwell/core/settings');
    const { migrate } = await import('@sendwell/store/db/migrate');
    const applied = await migrate(loadDatabaseUrl(process.env), { onProgress: console.log });
    console.log(applied.map((name) => `Applied ${name}`).join('\n') || 'The database is up to date.');
  });

  command('reseal', 'Encrypt all stored data under the first key, then retire the other keys')
    .addHelpText('after', SETTINGS_HELP)
    .action(async () => {
      const settings = (await import('@sendwell/core/settings')).loadSettings(process.env);
      const { reseal } = await import('@sendwell/store/encryption/reseal');
      const store = await (await import('@sendwell/store/open')).openStore(settings);
      const report = (column: string, count: number) => console.log(`Resealed ${count} of ${column}`);
      const { retired } = await reseal(store, report).finally(() => store.close());
      for (const id of retired) console.log(`Retired the key with id ${id}`);
      console.log('All data is under the first key. Any others can be removed from SENDWELL_ENCRYPTION_KEY.');
    });
}
