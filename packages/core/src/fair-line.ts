import type { Holder } from './fair-shares.ts';

/** A line in which projects take turns, and within a project its tenants do. Each one's items keep their order. */
export class FairLine<Item extends { holder: Holder }> {
  readonly #projects = new Map<string, Map<string, Set<Item>>>();

  get isEmpty(): boolean {
    return this.#projects.size === 0;
  }

  add(item: Item): void {
    const { project_id, tenant } = item.holder;
    const tenants = this.#projects.get(project_id) ?? new Map<string, Set<Item>>();
    const items = tenants.get(tenant ?? '') ?? new Set();
    this.#projects.set(project_id, tenants.set(tenant ?? '', items.add(item)));
  }

  /** Takes an item out, and sends its tenant and its project to the back. */
  remove(item: Item): void {
    const { project_id, tenant } = item.holder;
    const tenants = this.#projects.get(project_id);
    const items = tenants?.get(tenant ?? '');
    if (!tenants || !items?.delete(item)) return;
    tenants.delete(tenant ?? '');
    this.#projects.delete(project_id);
    if (items.size > 0) tenants.set(tenant ?? '', items);
    if (tenants.size > 0) this.#projects.set(project_id, tenants);
  }

  /** The first in line that passes the test. */
  find(test: (item: Item) => boolean): Item | undefined {
    for (const tenants of this.#projects.values())
      for (const items of tenants.values()) for (const item of items) if (test(item)) return item;
    return undefined;
  }
}
