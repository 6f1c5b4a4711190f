import { SECOND } from '@sendwell/core/time';
import type { Lane } from './lanes.ts';

/** A fast rate is spent in small batches, not in one transaction per start. */
const MIN_PAUSE_MS = 10;
/** So that a raised limit is soon noticed. */
const MAX_PAUSE_MS = SECOND;

/** What this deliverer last heard of a queue's limits. It saves asking Postgres in vain, and never decides. */
export class QueueDoor {
  readonly waiting = new Set<Lane>();
  lanes = 0;
  ordered = false;
  /** Rises whenever something may have opened it, so that an answer already on its way cannot close it. */
  knocks = 0;
  #closedBy: 'vacancy' | 'rate' | undefined;

  get isClosed(): boolean {
    return this.#closedBy !== undefined;
  }

  /** News of work, or of a finished attempt. Returns whether the door is now open: only time opens a spent rate. */
  knock(): boolean {
    this.knocks++;
    if (this.#closedBy === 'vacancy') this.#closedBy = undefined;
    return !this.isClosed;
  }

  /** The queue was full or paused, as found by a pull that began at this many knocks. */
  closeUntilKnock(knocks: number): void {
    if (knocks === this.knocks) this.#closedBy = 'vacancy';
  }

  closeFor(delayMs: number, onOpen: () => void): void {
    this.#closedBy = 'rate';
    const open = () => {
      this.#closedBy = undefined;
      onOpen();
    };
    setTimeout(open, Math.min(Math.max(Math.ceil(delayMs), MIN_PAUSE_MS), MAX_PAUSE_MS)).unref();
  }
}
