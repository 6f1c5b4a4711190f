import { setImmediate as nextTurn } from 'node:timers/promises';

/** Lets heavy work run one piece to a turn of the event loop, so that small calls are served in between. */
export class Pacer {
  #last: Promise<unknown> = Promise.resolve();

  /** Await it before each piece. */
  turn(): Promise<unknown> {
    return (this.#last = this.#last.then(() => nextTurn()));
  }
}
