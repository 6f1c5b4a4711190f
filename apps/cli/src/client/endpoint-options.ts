import type { EndpointPatch } from '@sendwell/sdk/index';
import { option } from './define.ts';
import { CommandError } from './failure.ts';
import { fileIn, readJsonOption, readSecret } from './input.ts';
import { type LimitFlags, limitOptions, readLimits } from './limit-options.ts';
import { readPemFile } from './pem-file.ts';
import { headerOption } from './request-content.ts';
import { commaList, headerPairs, integer, keyValuePairs, seconds } from './values.ts';

export interface EndpointFlags extends LimitFlags {
  key?: string;
  name?: string;
  eventTypes?: string[];
  secret?: string;
  header?: Record<string, string>;
  scheme?: string;
  schemeSecret?: string;
  bodyFormat?: EndpointPatch['body_format'];
  user?: string;
  tokenUrl?: string;
  clientId?: string;
  clientSecret?: string;
  scope?: string;
  audience?: string;
  tokenParam?: Record<string, string>;
  tokenHeader?: Record<string, string>;
  cert?: string;
  certKey?: string;
  ca?: string;
  maxAttempts?: number;
  timeout?: number;
  keepResponse?: boolean;
  metadata?: Record<string, string>;
}

export const secretOption = (description: string) => option('--secret <secret>', `${description}, or @file`);

export const endpointOptions = () => [
  option('--key <key>', 'Your own unique name for it'),
  option('--name <name>', 'A name for people to read'),
  option('--event-types <list>', 'Names, invoice.* or *, with commas', commaList),
  secretOption('An existing whsec_ secret'),
  headerOption('A header for each of its requests'),
  option('--scheme <scheme>', 'Also sign in this scheme: a name such as github, or a description in JSON or @file'),
  option('--scheme-secret <secret>', 'The secret for --scheme, or @file'),
  option('--body-format <format>', "envelope, or data for an event's data alone"),
  option('--user <name:password>', 'For HTTP Basic, or @file').conflicts('tokenUrl'),
  option('--token-url <url>', 'For OAuth2, with --client-id, and --client-secret or --cert'),
  option('--client-id <id>', 'For OAuth2'),
  option('--client-secret <secret>', 'For OAuth2, or @file'),
  option('--scope <scope>', 'For OAuth2'),
  option('--audience <audience>', 'For OAuth2'),
  option('--token-param <name=value>', 'A further form field for the token URL. May be repeated', keyValuePairs),
  option('--token-header <header>', 'A header for the token URL, as "Name: value". May be repeated', headerPairs),
  option('--cert <file>', 'A client certificate in PEM, with --cert-key'),
  option('--cert-key <file>', 'Its private key in PEM'),
  option('--ca <file>', 'The authorities to trust, in PEM'),
  ...limitOptions(),
  option('--max-attempts <count>', 'Default 10', integer),
  option('--timeout <duration>', 'For each attempt. Default 30s', seconds),
  option('--keep-response', 'Store the last response to each request'),
  option('--no-keep-response', 'Stop doing so'),
  option('--metadata <key=value>', 'For your own use. May be repeated', keyValuePairs),
];

async function readAuth(flags: EndpointFlags): Promise<EndpointPatch['auth']> {
  const [username, ...password] = (await readSecret(flags.user))?.split(':') ?? [];
  if (username !== undefined) return { type: 'basic', username, password: password.join(':') };
  const { tokenUrl: token_url, clientId: client_id, scope, audience, tokenParam: params, tokenHeader: headers } = flags;
  const client_secret = await readSecret(flags.clientSecret);
  if ((token_url ?? client_id ?? client_secret ?? scope ?? audience ?? params ?? headers) === undefined)
    return undefined;
  if (!token_url || !client_id) throw new CommandError('OAuth2 needs both --token-url and --client-id');
  return { type: 'oauth2', token_url, client_id, client_secret, scope, audience, params, headers };
}

type Signature = NonNullable<EndpointPatch['signature']>;

export const readScheme = async <Scheme>(text: string) =>
  (/^\s*[{@]/.test(text) ? await readJsonOption(text.trim(), '--scheme') : text) as Scheme;

async function readSignature({ scheme, schemeSecret }: EndpointFlags): Promise<Signature | undefined> {
  if ((scheme ?? schemeSecret) === undefined) return undefined;
  if (!scheme || !schemeSecret) throw new CommandError('Give both --scheme and --scheme-secret');
  return { scheme: await readScheme(scheme), secret: (await readSecret(schemeSecret))! };
}

async function readTls(flags: EndpointFlags): Promise<EndpointPatch['tls']> {
  const read = (file: string | undefined, holds: 'certificates' | 'key' = 'certificates') =>
    file && readPemFile(fileIn(file) ?? file, holds);
  const [cert, key, ca] = [await read(flags.cert), await read(flags.certKey, 'key'), await read(flags.ca)];
  return cert || key || ca ? { cert, key, ca } : undefined;
}

/** A flag that is not given leaves its field out. */
export const readEndpoint = async (flags: EndpointFlags): Promise<EndpointPatch> => ({
  key: flags.key,
  name: flags.name,
  event_types: flags.eventTypes,
  secret: await readSecret(flags.secret),
  headers: flags.header,
  auth: await readAuth(flags),
  signature: await readSignature(flags),
  body_format: flags.bodyFormat,
  tls: await readTls(flags),
  ...readLimits(flags),
  max_attempts: flags.maxAttempts,
  timeout_seconds: flags.timeout,
  keep_response: flags.keepResponse,
  metadata: flags.metadata,
});
