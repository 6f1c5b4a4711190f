/**
 * An unordered collection for short-lived objects that come and go at a high rate. V8 links each outgrown table of a Set
 * to the next, so a long-lived Set keeps everything that passed through it alive until a full garbage collection.
 */
export class Bag<Item> {
  readonly #slots: (Item | undefined)[] = [];
  readonly #freeSlots: number[] = [];

  get size(): number {
    return this.#slots.length - this.#freeSlots.length;
  }

  /** Returns the ticket with which to delete it. */
  add(item: Item): number {
    const ticket = this.#freeSlots.pop() ?? this.#slots.length;
    this.#slots[ticket] = item;
    return ticket;
  }

  /** Does nothing if the item has been deleted already. */
  delete(ticket: number, item: Item): void {
    if (this.#slots[ticket] !== item) return;
    this.#slots[ticket] = undefined;
    this.#freeSlots.push(ticket);
  }

  values(): Item[] {
    return this.#slots.filter((item) => item !== undefined);
  }
}
