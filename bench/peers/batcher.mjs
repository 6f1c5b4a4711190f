/** Items that arrive during a write go into the next one. The pipelines run without a build, so they cannot import ours. */
export class Batcher {
  #write;
  #next;
  #last = Promise.resolve();

  constructor(write) {
    this.#write = write;
  }

  add(item) {
    if (!this.#next) {
      const items = [];
      const start = () => ((this.#next = undefined), this.#write(items));
      this.#next = items;
      this.#last = this.#last.then(start, start);
    }
    this.#next.push(item);
    return this.#last;
  }
}
