import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from './time.ts';

const SHARED_FOR_MS = 5 * SECOND;
const TOLERATED_WAIT_MS = 1;
const REST_FACTOR = 4;
const MAX_REST_MS = 100;

/** While the process has work to do, this grows only by the time that it waits for a core. */
function msOffCore(): number {
  const { user, system } = process.cpuUsage();
  return performance.now() - (user + system) / 1000;
}

/**
 * Runs a project's heavy work one piece to a turn of the event loop, so that small work is served in between.
 *
 * On a host that is short of cores that is not enough, since a burst also slows the other processes on a request's way.
 * So while projects share this process, each piece is followed by a rest in proportion to its wait for a core.
 */
export class Pacer {
  readonly #host: { msOffCore(): number; sleep(ms: number): Promise<void> };
  readonly #lastPiece = new Map<string, Promise<void>>();
  #lastProject: string | undefined;
  #sharedUntil = 0;

  constructor(host = { msOffCore, sleep: (ms: number) => sleep(ms) }) {
    this.#host = host;
  }

  /** Call it for all work, light or heavy. */
  noteWorkOf(projectId: string): void {
    if (projectId !== (this.#lastProject ?? projectId)) this.#sharedUntil = performance.now() + SHARED_FOR_MS;
    this.#lastProject = projectId;
  }

  /** Await it before each piece. */
  turn(projectId: string): Promise<void> {
    const begins = this.#lastPiece.get(projectId) ?? nextTurn();
    const ends = begins.then(async () => {
      await this.#outlastPiece();
      if (this.#lastPiece.get(projectId) === ends) this.#lastPiece.delete(projectId);
    });
    this.#lastPiece.set(projectId, ends);
    return begins;
  }

  async #outlastPiece(): Promise<void> {
    const before = this.#host.msOffCore();
    await nextTurn();
    const excessMs = this.#host.msOffCore() - before - TOLERATED_WAIT_MS;
    if (excessMs > 0 && performance.now() < this.#sharedUntil)
      await this.#host.sleep(Math.min(excessMs * REST_FACTOR, MAX_REST_MS));
  }
}
