/**
 * An unordered collection for short-lived objects that come and go at a high rate. V8 links each outgrown table of a Set
 * to the next, so a long-lived Set keeps everything that passed through it alive until a full garbage collection.
 */
export class Bag<Item> {
  readonly #items: (Item | undefined)[] = [];
  readonly #freeTickets: number[] = [];

  get size(): number {
    return this.#items.length - this.#freeTickets.length;
  }

  /** Returns the ticket with which to delete it. */
  add(item: Item): number {
    const ticket = this.#freeTickets.pop() ?? this.#items.length;
    this.#items[ticket] = item;
    return ticket;
  }

  /** Does nothing if the item has been deleted already. */
  delete(ticket: number, item: Item): void {
    if (this.#items[ticket] !== item) return;
    this.#items[ticket] = undefined;
    this.#freeTickets.push(ticket);
    // There may be thousands of bags, and an empty one should keep no room.
    if (this.size === 0) this.#items.length = this.#freeTickets.length = 0;
  }

  values(): Item[] {
    return this.#items.filter((item) => item !== undefined);
  }
}
