import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createSecretKey,
  hkdfSync,
  randomBytes,
  type KeyObject,
} from 'node:crypto';
import { LRUCache } from 'lru-cache';

// Stored format 1: version (1) | key id (4) | salt (16) | counter (6) | AES-256-GCM ciphertext | tag (16).
// Each process derives its own subkey from a random salt and counts its nonces. Random nonces under one
// key are safe for 2^32 messages, which a busy server passes in days.
const VERSION = 1;
const KEY_ID_END = 5;
const SALT_END = 21;
const HEADER_BYTES = 27;
const NONCE_START = HEADER_BYTES - 12;
const TAG_BYTES = 16;
const CIPHER = 'aes-256-gcm';

/** The data is sealed under a key that this process was not given. */
export class UnknownKeyError extends Error {
  constructor(keyId: string) {
    super(`SENDWELL_ENCRYPTION_KEY lacks the key with id ${keyId}`);
    this.name = 'UnknownKeyError';
  }
}

const idOf = (key: Buffer) => createHash('sha256').update('sendwell key id').update(key).digest('hex').slice(0, 8);

export const sealedKeyId = (sealed: Uint8Array) => Buffer.from(sealed.subarray(1, KEY_ID_END)).toString('hex');

/** Encrypts under the first key and decrypts under any. Sealed data opens only for the owner it was sealed for. */
export class Keyring {
  readonly primaryId: string;
  readonly #keys: Map<string, Buffer>;
  readonly #subkeys = new LRUCache<string, KeyObject>({ max: 1000 });
  readonly #header: Buffer;
  readonly #sealingKey: KeyObject;
  #counter = 0;

  constructor(keys: [Buffer, ...Buffer[]]) {
    this.#keys = new Map(keys.map((key) => [idOf(key), key]));
    this.primaryId = idOf(keys[0]);
    const parts = [Buffer.of(VERSION), Buffer.from(this.primaryId, 'hex'), randomBytes(SALT_END - KEY_ID_END)];
    this.#header = Buffer.concat(parts, HEADER_BYTES);
    this.#sealingKey = this.#subkey(this.#header);
  }

  get keyIds(): string[] {
    return [...this.#keys.keys()];
  }

  /** Several parts are sealed as if they had been joined, without that copy. */
  seal(plain: Uint8Array | Uint8Array[], owner: string): Buffer<ArrayBuffer> {
    const header = this.#header;
    header.writeUIntBE(this.#counter++, SALT_END, HEADER_BYTES - SALT_END);
    const cipher = createCipheriv(CIPHER, this.#sealingKey, header.subarray(NONCE_START)).setAAD(Buffer.from(owner));
    const parts = Array.isArray(plain) ? plain.map((part) => cipher.update(part)) : [cipher.update(plain)];
    return Buffer.concat([header, ...parts, cipher.final(), cipher.getAuthTag()]);
  }

  open(data: Uint8Array, owner: string): Buffer {
    const sealed = Buffer.isBuffer(data) ? data : Buffer.from(data.buffer, data.byteOffset, data.length);
    if (sealed[0] !== VERSION) throw new Error(`Sealed data has the unknown format ${sealed[0]}`);
    const nonce = sealed.subarray(NONCE_START, HEADER_BYTES);
    const decipher = createDecipheriv(CIPHER, this.#subkey(sealed), nonce, { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(owner)).setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = decipher.update(sealed.subarray(HEADER_BYTES, -TAG_BYTES));
    decipher.final();
    return plain;
  }

  sealText(text: string, owner: string): Buffer<ArrayBuffer> {
    return this.seal(Buffer.from(text), owner);
  }

  openText(sealed: Uint8Array, owner: string): string {
    return this.open(sealed, owner).toString();
  }

  #subkey(header: Buffer): KeyObject {
    const name = header.toString('latin1', 1, SALT_END);
    let subkey = this.#subkeys.get(name);
    if (!subkey) {
      const key = this.#keys.get(sealedKeyId(header));
      if (!key) throw new UnknownKeyError(sealedKeyId(header));
      const salt = header.subarray(KEY_ID_END, SALT_END);
      subkey = createSecretKey(Buffer.from(hkdfSync('sha256', key, salt, 'sendwell sealed data', 32)));
      this.#subkeys.set(name, subkey);
    }
    return subkey;
  }
}
