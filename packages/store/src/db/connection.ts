import { describeError } from '@sendwell/core/errors';
import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';
import { NOT_ALLOWED } from './errors.ts';

const CONNECT_TIMEOUT_MS = 4000;
/** A NAT may forget a connection after a minute of silence, and the kernel's own first probe comes after two hours. */
const KEEP_ALIVE_MS = 15_000;

const QUERY = /\?([^#]*)/;

/** Of a parameter that is repeated, the last one counts, as it does for pg and for psql. */
export const urlParameter = (url: string, name: string) =>
  new URLSearchParams(QUERY.exec(url)?.[1]).getAll(name).at(-1) || undefined;

/**
 * Has pg read `sslrootcert=system` and `sslmode=verify-ca` as psql does. Unlike in psql, `require` and `prefer` verify in
 * full, and so does `verify-ca` without an authority of its own: a public one signs for anybody.
 */
function withTlsRules(url: string): string {
  const [mode, authority] = [urlParameter(url, 'sslmode'), urlParameter(url, 'sslrootcert')];
  const overriding = (parameters: string) => url.replace(QUERY, `$&&${parameters}`);
  if (authority === 'system') {
    if (mode && mode !== 'verify-full' && mode !== 'require')
      throw new SettingError(`sslmode=${mode} is too weak for sslrootcert=system: use sslmode=verify-full`);
    return overriding('sslmode=verify-full&sslrootcert=');
  }
  return mode === 'verify-ca' && authority ? overriding('uselibpqcompat=true') : url;
}

export const connectionConfig = (url: string) =>
  ({
    connectionString: withTlsRules(url),
    application_name: 'sendwell',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
  }) satisfies pg.ClientConfig;

const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT/;

/** What to do about a failure to connect, as a sentence to append. It is empty if there is nothing to add. */
export function adviceFor({ message, code = '' }: ReturnType<typeof describeError>): string {
  if (UNKNOWN_AUTHORITY.test(code))
    return ". Download your provider's CA certificate, and add sslrootcert=/path/to/ca.pem to the URL";
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return ". Use a host that the certificate names. If it names none, as on Cloud SQL, use sslmode=verify-ca with the instance's own CA in sslrootcert";
  if (code === NOT_ALLOWED && message.includes('for database'))
    return '. Have an administrator run: GRANT CONNECT ON DATABASE <database> TO <role>';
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
