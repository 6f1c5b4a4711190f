// An attempt's excerpt and redirect target are the receiver's own words, so they are stored sealed for their delivery.
import type { Attempt } from '@sendwell/core/delivery/model';
import type { Keyring } from '@sendwell/core/keyring';

export type Excerpts = Pick<Attempt, 'excerpt' | 'location'>;

/** Inside JSON, Postgres writes and reads bytes as `\x` and their hex digits. */
type Sealed = Uint8Array | string | null;

export type SealedExcerpts = Record<keyof Excerpts, Sealed> & { delivery_id: string };

/** A row of `attempt` as it is stored. */
export type StoredAttempt = Omit<Attempt, keyof Excerpts> & SealedExcerpts;

/** Gives values for a statement that takes its rows as JSON. */
export function sealExcerpts(keyring: Keyring, deliveryId: string, { excerpt, location }: Excerpts) {
  const seal = (text: string | null) =>
    text === null ? null : `\\x${keyring.sealText(text, deliveryId).toString('hex')}`;
  return { excerpt: seal(excerpt), location: seal(location) };
}

export function openExcerpt(keyring: Keyring, deliveryId: string, sealed: Sealed): string | null {
  if (sealed === null) return null;
  return keyring.openText(typeof sealed === 'string' ? Buffer.from(sealed.slice(2), 'hex') : sealed, deliveryId);
}

export const openAttempt = <Row extends SealedExcerpts>(keyring: Keyring, row: Row) => ({
  ...(row as Omit<Row, keyof Excerpts>),
  excerpt: openExcerpt(keyring, row.delivery_id, row.excerpt),
  location: openExcerpt(keyring, row.delivery_id, row.location),
});
