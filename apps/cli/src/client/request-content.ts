import type { RequestContent } from '@sendwell/sdk/index';
import { option } from './define.ts';
import { fileIn, readBytes, readJsonOption } from './input.ts';
import { headerPairs, integer, keyValuePairs, seconds } from './values.ts';

export interface ContentFlags {
  endpoint?: string;
  path?: string;
  method?: RequestContent['method'];
  header?: Record<string, string>;
  data?: string;
  raw?: string;
  contentType?: string;
  queue?: string;
  maxAttempts?: number;
  timeout?: number;
  metadata?: Record<string, string>;
  priority?: number;
  dedupeKey?: string;
  concurrencyKey?: string;
  callback?: string;
  failureCallback?: string;
  keepResponse?: boolean;
}

export const headerOption = (description: string) =>
  option('-H, --header <header>', `${description}, as "Name: value". May be repeated`, headerPairs);

export const dataOption = () => option('-d, --data <json>', 'A JSON body, or @file, or @- for standard input');

export const idempotencyOption = () =>
  option('--idempotency-key <key>', 'Makes a repeat of this command harmless for 24 hours');

/** The options that requests and jobs share. */
export const orderingOptions = () => [
  option('--priority <number>', 'Higher goes first', integer),
  option('--dedupe-key <key>', 'Replace the unfinished one that has this key, if there is one'),
  option('--concurrency-key <key>', 'Those that share this key go one at a time'),
];

export const contentOptions = () => [
  option('--endpoint <id>', "In place of a URL: an endpoint's id or key"),
  option('--path <path>', "Appended to the endpoint's URL"),
  option('-X, --method <method>', 'Default POST'),
  headerOption('A header for the destination'),
  dataOption(),
  option('--raw <text>', 'A body that is sent byte for byte, or @file, or @-').conflicts('data'),
  option('--content-type <type>', 'Default application/json with --data'),
  option('--queue <name>', 'Default "default"'),
  option('--max-attempts <count>', 'Default 10', integer),
  option('--timeout <duration>', 'For each attempt. Default 30s', seconds),
  option('--metadata <key=value>', 'For your own look-ups. May be repeated', keyValuePairs),
  ...orderingOptions(),
  option('--callback <url>', 'Is told of the final outcome'),
  option('--failure-callback <url>', 'Is told of a final failure'),
  option('--keep-response', 'Store the last response, for "requests response"'),
];

/** All but the URL. A flag that is not given leaves its field out. */
export async function readContent(flags: ContentFlags): Promise<Omit<RequestContent, 'url'>> {
  const rawFile = flags.raw && fileIn(flags.raw);
  return {
    endpoint: flags.endpoint,
    path: flags.path,
    method: flags.method,
    headers: flags.header,
    body: await readJsonOption(flags.data, '--data'),
    ...(rawFile ? { raw_body_base64: (await readBytes(rawFile)).toString('base64') } : { raw_body: flags.raw }),
    content_type: flags.contentType,
    queue: flags.queue,
    max_attempts: flags.maxAttempts,
    timeout_seconds: flags.timeout,
    metadata: flags.metadata,
    priority: flags.priority,
    dedupe_key: flags.dedupeKey,
    concurrency_key: flags.concurrencyKey,
    callback_url: flags.callback,
    failure_callback_url: flags.failureCallback,
    keep_response: flags.keepResponse,
  };
}
