import { setImmediate as nextTurn } from 'node:timers/promises';

/** Runs each project's heavy work one piece to a turn of the event loop, so that other work is served in between. */
export class Pacer {
  readonly #lastPiece = new Map<string, Promise<void>>();

  /** Await it before each piece. */
  turn(projectId: string): Promise<void> {
    const begins = this.#lastPiece.get(projectId) ?? nextTurn();
    const ends = begins.then(async () => {
      await nextTurn();
      if (this.#lastPiece.get(projectId) === ends) this.#lastPiece.delete(projectId);
    });
    this.#lastPiece.set(projectId, ends);
    return begins;
  }
}
