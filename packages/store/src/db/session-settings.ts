// A provider, a database or a role may change the default of any setting. Those that the code relies on are pinned here,
// for every connection. `default_transaction_read_only` is not among them: whoever sets it means to stop our writes.
import pg from 'pg';

type SessionSettings = Record<string, string | number>;

const PINNED: SessionSettings = {
  // The text that values travel as. Times are compared as floats, so these must keep every digit.
  client_encoding: 'UTF8',
  datestyle: 'ISO, MDY',
  intervalstyle: 'postgres',
  timezone: 'UTC',
  extra_float_digits: 1,
  bytea_output: 'hex',
  // What a statement means, and what it returns.
  standard_conforming_strings: 'on',
  backslash_quote: 'safe_encoding',
  array_nulls: 'on',
  transform_null_equals: 'off',
  quote_all_identifiers: 'off',
  gin_fuzzy_search_limit: 0,
  row_security: 'on',
  default_transaction_isolation: 'read committed',
  // Some errors are expected and handled, and a migration reports its progress in notices.
  exit_on_error: 'off',
  client_min_messages: 'notice',
  // Each kind of connection sets the limits that suit it.
  statement_timeout: 0,
  lock_timeout: 0,
  transaction_timeout: 0,
  idle_session_timeout: 0,
  idle_in_transaction_session_timeout: 0,
  plan_cache_mode: 'auto',
  jit: 'off',
};

/** The planner's switches and costs go back to Postgres's built-in values, under which the plans are tested. */
const PLANNER = '^enable_|_cost$|_collapse_limit$';

/**
 * The SQL that pins the settings, with `own` on top. It skips any that this version of Postgres lacks. Behind a pooler in
 * transaction mode, they must last for the transaction only.
 */
export function pinSettings(own: SessionSettings, lasting: 'session' | 'transaction' = 'session'): string {
  const isLocal = lasting === 'transaction';
  // A 2xx must mean "on disk". Every value of synchronous_commit but "off" gives that, and some give more.
  return `
    SELECT count(set_config(name, coalesce(pinned ->> lower(name), boot_val), ${isLocal}))
    FROM pg_settings, CAST(${pg.escapeLiteral(JSON.stringify({ ...PINNED, ...own }))} AS jsonb) AS pinned
    WHERE pinned ? lower(name) OR (context = 'user' AND name ~ '${PLANNER}');
    SELECT set_config('synchronous_commit', 'on', ${isLocal}) WHERE current_setting('synchronous_commit') = 'off';`;
}
