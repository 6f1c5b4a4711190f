/** Runs the work of each key one piece at a time, in the order it came. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const leave = () => this.#last.get(key) === ended && this.#last.delete(key);
    const ended: Promise<unknown> = result.then(leave, leave);
    this.#last.set(key, ended);
    return result;
  }
}
