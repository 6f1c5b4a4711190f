import { setImmediate as nextTurn } from 'node:timers/promises';

interface Turn {
  begins: Promise<void>;
  ends: Promise<void>;
  pieces: number;
}

/** Spreads each project's heavy work over turns of the event loop, so that other work is served in between. */
export class FairTurns {
  readonly #piecesPerTurn: number;
  readonly #lastTurn = new Map<string, Turn>();

  constructor(piecesPerTurn = 1) {
    this.#piecesPerTurn = piecesPerTurn;
  }

  /** Await it before each piece, or before several at once. */
  wait(projectId = '', pieces = 1): Promise<void> {
    const last = this.#lastTurn.get(projectId);
    if (last && (last.pieces += pieces) <= this.#piecesPerTurn) return last.begins;
    const begins = last?.ends ?? nextTurn();
    const ends = begins.then(async () => {
      await nextTurn();
      if (this.#lastTurn.get(projectId)?.ends === ends) this.#lastTurn.delete(projectId);
    });
    this.#lastTurn.set(projectId, { begins, ends, pieces });
    return begins;
  }
}
