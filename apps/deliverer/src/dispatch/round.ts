import type { Owner } from './capacity.ts';
import type { WaitList } from './wait-list.ts';

/** Values that take turns, each under its own key. A Map alone would step over all its deleted entries at each turn. */
export class Rotation<Key, Value> {
  readonly #values = new Map<Key, Value>();
  #front: Key[] = [];
  #back: Key[] = [];

  get size(): number {
    return this.#values.size;
  }

  /** The one whose turn it is. There must be one. */
  get current(): Value {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#values.get(this.#front.at(-1)!)!;
  }

  /** Gives the key's value. A new one goes last. */
  join(key: Key, create: () => Value): Value {
    let value = this.#values.get(key);
    if (value === undefined) {
      this.#values.set(key, (value = create()));
      this.#back.push(key);
    }
    return value;
  }

  /** The one that `current` gave goes last, or leaves. */
  endTurn(stays: boolean): void {
    const key = this.#front.pop()!;
    if (stays) this.#back.push(key);
    else this.#values.delete(key);
  }
}

/** Projects take turns, and within a project its tenants do. The work that has no tenant takes its turns as one. */
export class OwnerTurns<Value> extends Rotation<string, Rotation<string, Value>> {
  of({ project_id, tenant }: Owner, create: () => Value): Value {
    return this.join(project_id, () => new Rotation()).join(tenant ?? '', create);
  }
}

/** Wait lists that may be able to move. Their owners take turns, and so do the lists of each. */
export class Round {
  readonly #projects = new OwnerTurns<Rotation<WaitList, WaitList>>();

  add(list: WaitList): void {
    this.#projects.of(list.owner, () => new Rotation()).join(list, () => list);
  }

  /** Takes out the list whose turn it is. Add it again to give it another. */
  take(): WaitList | undefined {
    if (this.#projects.size === 0) return undefined;
    const tenants = this.#projects.current;
    const lists = tenants.current;
    const list = lists.current;
    lists.endTurn(false);
    tenants.endTurn(lists.size > 0);
    this.#projects.endTurn(tenants.size > 0);
    return list;
  }
}
