/** Sends many byte strings as one binary parameter, which SQL cuts up again. An array of bytea would travel as hex text. */
export class Blobs {
  readonly #parts: Buffer[] = [];
  #length = 0;

  /** Returns where the bytes will start, counted from 1 as `substring` does. */
  add(bytes: Buffer): number {
    this.#parts.push(bytes);
    this.#length += bytes.length;
    return this.#length - bytes.length + 1;
  }

  joined(): Buffer {
    return this.#parts.length === 1 ? this.#parts[0]! : Buffer.concat(this.#parts, this.#length);
  }
}
