import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MINUTE } from '@sendwell/core/time';
import { dataFolder } from '../../local/folders.ts';

/** An event can be committed after one that was made later. So this much before the newest is always listed again. */
const OVERLAP_MS = MINUTE;

interface Saved {
  /** Nothing that was made before this time is still wanted. */
  after: number;
  /** The events since then that have been forwarded, with their times. */
  done: [id: string, at: number][];
}

/** How far one stream of events has been forwarded. It is kept in a file, so that the next run goes on from there. */
export class Position {
  readonly #path: string;
  readonly #done: Map<string, number>;
  after: number;

  /** `since` starts afresh. Without it and without a file, the stream starts now. */
  constructor(stream: unknown[], since: number | undefined) {
    this.#path = join(dataFolder(process.env), 'listen', `${hash('sha256', JSON.stringify(stream)).slice(0, 32)}.json`);
    const saved =
      since === undefined && existsSync(this.#path)
        ? (JSON.parse(readFileSync(this.#path, 'utf8')) as Saved)
        : undefined;
    this.after = saved?.after ?? since ?? Date.now();
    this.#done = new Map(saved?.done);
    this.#save();
  }

  has(id: string): boolean {
    return this.#done.has(id);
  }

  pass(id: string, at: number): void {
    this.after = Math.max(this.after, at - OVERLAP_MS);
    this.#done.set(id, at);
    for (const [each, time] of this.#done) if (time < this.after) this.#done.delete(each);
    this.#save();
  }

  #save(): void {
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    const draft = `${this.#path}.${process.pid}`;
    writeFileSync(draft, JSON.stringify({ after: this.after, done: [...this.#done] } satisfies Saved));
    renameSync(draft, this.#path);
  }
}
