import pg from 'pg';

/** Session defaults that a provider or an administrator might choose, each with Postgres's own after it. */
const SETTINGS = {
  array_nulls: ['off', 'on'],
  backslash_quote: ['off', 'safe_encoding'],
  bytea_output: ['escape', 'hex'],
  client_min_messages: ['error', 'notice'],
  cpu_tuple_cost: ['1', '0.01'],
  datestyle: ['SQL,DMY', 'ISO,MDY'],
  default_transaction_deferrable: ['on', 'off'],
  default_transaction_isolation: ['serializable', 'read committed'],
  enable_indexonlyscan: ['off', 'on'],
  enable_indexscan: ['off', 'on'],
  enable_nestloop: ['off', 'on'],
  enable_partition_pruning: ['off', 'on'],
  enable_tidscan: ['off', 'on'],
  exit_on_error: ['on', 'off'],
  extra_float_digits: ['0', '1'],
  from_collapse_limit: ['1', '8'],
  gin_fuzzy_search_limit: ['1', '0'],
  idle_in_transaction_session_timeout: ['1s', '0'],
  idle_session_timeout: ['5s', '0'],
  intervalstyle: ['sql_standard', 'postgres'],
  join_collapse_limit: ['1', '8'],
  lock_timeout: ['50ms', '0'],
  plan_cache_mode: ['force_generic_plan', 'auto'],
  quote_all_identifiers: ['on', 'off'],
  random_page_cost: ['1.1', '4'],
  row_security: ['off', 'on'],
  standard_conforming_strings: ['off', 'on'],
  statement_timeout: ['3s', '0'],
  synchronize_seqscans: ['off', 'on'],
  synchronous_commit: ['off', 'on'],
  timezone: ['Asia/Kathmandu', 'UTC'],
  transform_null_equals: ['on', 'off'],
};

/** The SQL that gives the odd defaults to new sessions of `DATABASE name` or of `ROLE ALL`. */
export const setOddDefaults = (target) =>
  Object.entries(SETTINGS)
    .map(([name, [odd]]) => `ALTER ${target} SET ${name} = '${odd}'`)
    .join(';');

/** Gives the usual defaults back to the connections that this test file opens itself. The product's get no help. */
export function shieldTestConnections() {
  const usual = Object.entries(SETTINGS).map(([name, [, value]]) => `-c ${name}=${value.replace(' ', '\\ ')}`);
  const { getStartupConf } = pg.Client.prototype;
  pg.Client.prototype.getStartupConf = function () {
    const conf = getStartupConf.call(this);
    // A pooler would refuse the options.
    const isDirect = String(this.port) === new URL(process.env.TEST_DATABASE_URL).port;
    if (!isDirect || conf.application_name?.startsWith('sendwell')) return conf;
    return { ...conf, options: [...usual, conf.options ?? ''].join(' ') };
  };
}
