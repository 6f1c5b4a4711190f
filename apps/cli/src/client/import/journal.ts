import { appendFile, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@sendwell/core/json';
import type { Entry } from './batches.ts';
import { digest } from './identity.ts';
import { linesOf } from './lines.ts';

interface Accepted {
  /** The batch's idempotency key. */
  key: string;
  /** The identity of each of its lines. */
  lines: string[];
}

/** A batch on its way, with all that it takes to send the very same call again. */
export interface Pending extends Accepted {
  sentAt: number;
  /** As JSON text, in which numbers keep their digits. */
  requests: string;
}

const PRIVATE = { mode: 0o600, flush: true };

function parseRecord(bytes: Buffer | undefined): Accepted | undefined {
  try {
    return JSON.parse(String(bytes)) as Accepted;
  } catch {
    // A record that a crash cut short. Its batch is still pending.
    return undefined;
  }
}

/**
 * What an import has sent to one project. A batch is written down as pending before it is sent, and as accepted
 * before the next one is, so after a crash only one batch is in doubt.
 */
export class Journal {
  readonly #acceptedFile: string;
  readonly #pendingFile: string;
  /** How many times each line was accepted in earlier runs, less the times that this run has met it. */
  readonly #earlier = new Map<string, number>();
  #lastKey: string;

  constructor(folder: string, projectId: string, label = '') {
    const name = label ? `${projectId}-${digest(label)}` : projectId;
    this.#acceptedFile = join(folder, `${encodeURIComponent(name)}.accepted`);
    this.#pendingFile = join(folder, `${encodeURIComponent(name)}.pending`);
    this.#lastKey = name;
  }

  /** Reads what earlier runs did, and gives the batch that the last one left in doubt. */
  async load(): Promise<Pending | undefined> {
    const file = await open(this.#acceptedFile, 'a+', PRIVATE.mode);
    for await (const { bytes } of linesOf(file.createReadStream({ start: 0 }))) {
      const record = bytes?.length ? parseRecord(bytes) : undefined;
      if (!record) continue;
      this.#lastKey = record.key;
      this.#count(record.lines);
    }
    const text = await readFile(this.#pendingFile, 'utf8').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
    const pending = text ? (JSON.parse(text) as Pending) : undefined;
    if (pending?.key !== this.#lastKey) return pending;
    await this.clearPending();
    return undefined;
  }

  #count(lines: string[]): void {
    for (const line of lines) this.#earlier.set(line, (this.#earlier.get(line) ?? 0) + 1);
  }

  /** Whether an earlier run sent this line. A line that was sent twice is skipped twice. */
  crossOff(line: string): boolean {
    const times = this.#earlier.get(line) ?? 0;
    if (times > 1) this.#earlier.set(line, times - 1);
    else this.#earlier.delete(line);
    return times > 0;
  }

  /**
   * The idempotency key is a hash of the batch and of the previous key. So two equal batches get different keys, and a
   * run that has lost its journal makes the same keys again.
   */
  async begin(entries: Entry[]): Promise<Pending> {
    const requests = stringifyJson(entries.map((entry) => entry.request));
    const key = `import-${digest(this.#lastKey + requests)}`;
    const pending = { key, lines: entries.map((entry) => entry.identity), sentAt: Date.now(), requests };
    await writeFile(`${this.#pendingFile}.new`, JSON.stringify(pending), PRIVATE);
    await rename(`${this.#pendingFile}.new`, this.#pendingFile);
    await this.#syncFolder();
    return pending;
  }

  /** Without this, a power cut could undo the rename, or the creation of the file of accepted lines. */
  async #syncFolder(): Promise<void> {
    const folder = await open(join(this.#pendingFile, '..'));
    await folder.sync().finally(() => folder.close());
  }

  async accept({ key, lines }: Pending): Promise<void> {
    // The line break comes first, so that a record that was cut short cannot run into this one.
    await appendFile(this.#acceptedFile, `\n${JSON.stringify({ key, lines } satisfies Accepted)}`, PRIVATE);
    this.#lastKey = key;
    await this.clearPending();
  }

  /** Accepts a batch of an earlier run, whose lines this run has yet to meet. */
  async acceptEarlier(pending: Pending): Promise<void> {
    await this.accept(pending);
    this.#count(pending.lines);
  }

  async clearPending(): Promise<void> {
    await rm(this.#pendingFile, { force: true });
  }
}
