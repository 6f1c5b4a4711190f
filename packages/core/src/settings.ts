import { z } from 'zod';
import { integerText, word } from './fields.ts';
import { createPortalGuard, DestinationGuard } from './guard.ts';
import type { Scope } from './projects/scopes.ts';
import { proxyUrl } from './proxy-settings.ts';

/** Stops a start. The message is one line that names the setting. */
export class SettingError extends Error {
  override name = 'SettingError';
}

const commaList = (text: string) =>
  text
    .split(',')
    .map((entry) => entry.trim())
    .filter(Boolean);

const serverUrl = (...schemes: string[]) =>
  z
    .string({ error: 'is required' })
    .refine(
      (url) => schemes.some((scheme) => url.startsWith(`${scheme}://`)),
      `must start with ${schemes.join(':// or ')}://`,
    )
    // A Postgres URL may leave the host out in favour of a socket folder in its query.
    .refine((url) => URL.canParse(url.replace('@/', '@socket/')), 'is not a valid URL: percent-encode its password');

const secret = z
  .string()
  .min(32, 'must be 32 characters or more')
  .regex(/^[!-~]*$/, 'must be printable ASCII with no spaces');

// The system would silently cut a longer path.
const socketPath = z
  .string()
  .refine(
    (path) => path.startsWith('/') && Buffer.byteLength(path) <= 100,
    'must be an absolute path of at most 100 bytes',
  );

const publicUrl = z
  .string()
  .refine(
    (url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.canParse(url),
    'must be an origin with no path, such as https://sendwell.example.com',
  )
  .transform((url) => new URL(url).origin);

const KEY_FORM = 'must be 32 bytes in base64, or a comma list of such keys. Make one with: openssl rand -base64 32';

const encryptionKeys = z
  .string({ error: `is required and ${KEY_FORM}` })
  .transform(commaList)
  .refine((keys) => keys.length > 0 && keys.every((key) => /^[\w+/-]{43}=?$/.test(key)), KEY_FORM)
  .transform((keys) => keys.map((key): Buffer => Buffer.from(key, 'base64')) as [Buffer, ...Buffer[]]);

const guard = z
  .string()
  .default('')
  .transform((list, context) => {
    try {
      return new DestinationGuard(commaList(list));
    } catch (error) {
      context.addIssue(`has a bad entry: ${(error as Error).message}`);
      return z.NEVER;
    }
  });

function read<Schema extends z.ZodType>(env: NodeJS.ProcessEnv, name: string, schema: Schema): z.output<Schema> {
  const result = schema.safeParse(env[name]?.trim() || undefined);
  if (result.success) return result.data;
  throw new SettingError(`${name} ${result.error.issues[0]!.message.replace(/^Must/, 'must')}`);
}

/** Undefined unless OpenTelemetry's variables ask for spans to be exported over OTLP. */
function traceProtocol(env: NodeJS.ProcessEnv): string | undefined {
  const otel = (name: string) => read(env, `OTEL_${name}`, z.string().toLowerCase().optional());
  const otlp = (name: string) => otel(`EXPORTER_OTLP_TRACES_${name}`) ?? otel(`EXPORTER_OTLP_${name}`);
  const isOn = otel('SDK_DISABLED') !== 'true' && commaList(otel('TRACES_EXPORTER') ?? 'otlp').includes('otlp');
  return isOn && otlp('ENDPOINT') ? (otlp('PROTOCOL') ?? 'http/protobuf') : undefined;
}

export const loadDatabaseUrl = (env: NodeJS.ProcessEnv) =>
  read(env, 'DATABASE_URL', serverUrl('postgres', 'postgresql'));

export function loadSettings(env: NodeJS.ProcessEnv) {
  return {
    databaseUrl: loadDatabaseUrl(env),
    redisUrl: read(env, 'REDIS_URL', serverUrl('redis', 'rediss')),
    encryptionKeys: read(env, 'SENDWELL_ENCRYPTION_KEY', encryptionKeys),
    host: read(env, 'HOST', z.string().default('127.0.0.1')),
    port: read(env, 'PORT', integerText(0, 65_535).default(8080)),
    socket: read(env, 'SENDWELL_SOCKET', socketPath.optional()),
    publicUrl: read(env, 'SENDWELL_PUBLIC_URL', publicUrl.optional()),
    apiKey: read(env, 'SENDWELL_API_KEY', secret.optional()),
    /** `sendwell dev` gives its key all of them. */
    apiKeyScopes: undefined as readonly Scope[] | undefined,
    adminToken: read(env, 'SENDWELL_ADMIN_TOKEN', secret.optional()),
    guard: read(env, 'SENDWELL_ALLOW_DESTINATIONS', guard),
    portalGuard: createPortalGuard(),
    proxy: read(env, 'SENDWELL_PROXY', proxyUrl.optional()),
    retentionDays: read(env, 'SENDWELL_RETENTION_DAYS', integerText(1, 36_500).default(30)),
    metricsPort: read(env, 'SENDWELL_METRICS_PORT', integerText(0, 65_535).optional()),
    traceProtocol: traceProtocol(env),
    slots: read(env, 'SENDWELL_SLOTS', integerText(1, 50_000).default(2500)),
    logLevel: read(env, 'SENDWELL_LOG_LEVEL', word(['debug', 'info', 'warn', 'error', 'silent']).default('info')),
  };
}

export type Settings = ReturnType<typeof loadSettings>;
