import { describeError } from '@sendwell/core/errors';
import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';

const CONNECT_TIMEOUT_MS = 4000;
/** A NAT may forget a connection after a minute of silence, and the kernel's own first probe comes after two hours. */
const KEEP_ALIVE_MS = 15_000;

export const connectionConfig = (url: string) =>
  ({
    connectionString: url,
    application_name: 'sendwell',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
  }) satisfies pg.ClientConfig;

const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT/;

function adviceFor({ message, code = '' }: ReturnType<typeof describeError>): string {
  if (UNKNOWN_AUTHORITY.test(code))
    return ". Download your provider's CA certificate, and add sslrootcert=/path/to/ca.pem to the URL";
  if (code === 'ENOENT' && message.includes('open')) return '. Check the path in sslrootcert, sslcert or sslkey';
  if (message.includes('unsupported startup parameter'))
    return '. The pooler does not pass it on. To choose a schema, use schema=NAME in the URL';
  return '';
}

/** Opens a connection outside any pool, and changes none of its settings. A failure says what to do about it. */
export async function connect(url: string, config?: pg.ClientConfig): Promise<pg.Client> {
  try {
    const client = new pg.Client({ ...connectionConfig(url), ...config });
    // A lost connection also fails the next statement on it, which is where it is handled.
    client.on('error', () => {});
    await client.connect();
    return client;
  } catch (error) {
    const cause = describeError(error);
    throw new SettingError(`DATABASE_URL: cannot connect to Postgres: ${cause.message}${adviceFor(cause)}`);
  }
}
