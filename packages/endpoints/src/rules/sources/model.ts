import { hash, randomBytes } from 'node:crypto';
import { MIB } from '@sendwell/core/bytes';
import type { Method } from '@sendwell/core/delivery/model';
import type { Keyring } from '@sendwell/core/keyring';
import type { RotatingSecret } from '@sendwell/core/signing';
import type { Scheme } from '../signatures/scheme.ts';

export const SOURCE_PREFIX = 'src';

/** GitHub and GitLab send up to 25 MB. */
export const MAX_CALL_BYTES = 25 * MIB;
export const MAX_ENDPOINTS_PER_SOURCE = 100;
/** A provider's id is remembered for this long. */
export const REPEAT_DAYS = 7;

/** Kept as one sealed JSON document for each source. */
export interface SourceCredentials {
  /** The part of its URL that cannot be guessed. */
  token: string;
  scheme: Scheme | 'none';
  /** Empty with the scheme `none`. */
  secret: RotatingSecret;
  /** What Meta must show in its handshake. */
  verify_token: string;
}

export interface Source {
  id: string;
  project_id: string;
  key: string;
  name: string | null;
  credentials: Uint8Array;
  paused: boolean;
  refused_count: bigint;
  last_refusal: string | null;
  last_refused_at: Date | null;
  created_at: Date;
  updated_at: Date;
}

/** All of a call but its body. Headers have lower-case names, and each character of a value is one byte. */
export interface CallHead {
  method: Method;
  /** Without the question mark. */
  query: string;
  headers: Record<string, string>;
}

/** A call as a source gets it. `url` is the one that the provider was given, with the call's query. */
export interface IncomingCall extends CallHead {
  url: string;
  body: Buffer;
}

export const newToken = () => randomBytes(24).toString('base64url');
export const hashToken = (token: string) => hash('sha256', token, 'base64url');

export const openSource = (keyring: Keyring, { credentials, project_id }: Pick<Source, 'credentials' | 'project_id'>) =>
  JSON.parse(keyring.openText(credentials, project_id)) as SourceCredentials;
