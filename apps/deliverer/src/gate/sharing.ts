import { SECOND } from '@sendwell/core/time';
import type { Lane } from './lanes.ts';

const SHARED_FOR_MS = 5 * SECOND;
const TOLERATED_WAIT_MS = 1;
const REST_FACTOR = 10;
const MAX_REST_MS = 200;

/** While the process has work to do, this grows only by the time that it waits for a core. */
function msOffCore(): number {
  const { user, system } = process.cpuUsage();
  return performance.now() - (user + system) / 1000;
}

/**
 * On a host that is short of cores, a backlog slows every step of another project's request, also those in the api and
 * in Postgres. So while projects share this deliverer, backlogs rest in proportion to its waits for a core.
 */
export class Sharing {
  /** Lanes with a backlog that wait for the rest to end. */
  readonly waiting = new Set<Lane>();
  readonly #onRested: () => void;
  readonly #msOffCore: () => number;
  #lastProject: string | undefined;
  #sharedUntil = 0;
  #isResting = false;

  constructor(onRested: () => void, offCore = msOffCore) {
    this.#onRested = onRested;
    this.#msOffCore = offCore;
  }

  get isShared(): boolean {
    return performance.now() < this.#sharedUntil;
  }

  get isResting(): boolean {
    return this.#isResting;
  }

  noteWorkOf(projectId: string): void {
    if (projectId !== (this.#lastProject ?? projectId)) this.#sharedUntil = performance.now() + SHARED_FOR_MS;
    this.#lastProject = projectId;
  }

  /** Call it as attempts from a backlog are about to start, which fills the rest of this turn of the event loop. */
  timeTurn(): void {
    if (!this.isShared) return;
    const before = this.#msOffCore();
    setImmediate(() => {
      const excessMs = this.#msOffCore() - before - TOLERATED_WAIT_MS;
      if (excessMs <= 0 || this.#isResting) return;
      this.#isResting = true;
      setTimeout(() => this.#endRest(), Math.min(excessMs * REST_FACTOR, MAX_REST_MS)).unref();
    });
  }

  #endRest(): void {
    this.#isResting = false;
    this.#onRested();
  }
}
