const SENDER = { path: 'Path', flow_key: 'Flow-control key', caller_ip: 'Caller IP' };
const CREATED = { created_after: 'Created after', created_before: 'Created before' };
const OF_MESSAGE = { url_group: 'URL group', queue_name: 'Queue', schedule: 'QStash schedule id', ...SENDER };

/** The filters of the list of messages that /v1 lacks. Its bulk actions are those of /v1, so they cannot take them. */
export const QSTASH_FILTERS = { ...OF_MESSAGE, logged: 'Logged state' };

export const DEAD_MESSAGE_FILTERS = {
  url: 'URL',
  host: 'Host',
  response_status: 'Response',
  label: 'Label',
  ...OF_MESSAGE,
  ...CREATED,
};

export const RUN_FILTERS = {
  name: 'Run id',
  label: 'Label',
  url_prefix: 'Start of the URL',
  host: 'Host',
  ...SENDER,
  step_id: 'Message id of a step',
  response_status: 'Response',
  failure_function: 'Failure function',
  ...CREATED,
};
