import type { WaitList } from './wait-list.ts';

/** A queue in which each item stands at most once. A Set would step over all its deleted entries at each `shift`. */
class UniqueQueue<Item> {
  readonly #members = new Set<Item>();
  #front: Item[] = [];
  #back: Item[] = [];

  get size(): number {
    return this.#members.size;
  }

  push(item: Item): void {
    if (this.#members.size < this.#members.add(item).size) this.#back.push(item);
  }

  shift(): Item | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    const item = this.#front.pop();
    this.#members.delete(item!);
    return item;
  }
}

/** Wait lists that may be able to move. Projects take turns, and within a project its lists do. */
export class Round {
  readonly #projects = new UniqueQueue<string>();
  readonly #lists = new Map<string, UniqueQueue<WaitList>>();

  get projectCount(): number {
    return this.#projects.size;
  }

  add(list: WaitList): void {
    let lists = this.#lists.get(list.projectId);
    if (!lists) this.#lists.set(list.projectId, (lists = new UniqueQueue()));
    lists.push(list);
    this.#projects.push(list.projectId);
  }

  /** Takes out the list whose turn it is. Add it again to give it another. */
  take(): WaitList | undefined {
    const projectId = this.#projects.shift();
    if (projectId === undefined) return undefined;
    const lists = this.#lists.get(projectId)!;
    const list = lists.shift();
    if (lists.size > 0) this.#projects.push(projectId);
    else this.#lists.delete(projectId);
    return list;
  }
}
