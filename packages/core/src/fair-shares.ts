/** Who holds a share. Work that has no tenant, or no destination, skips that level of the tree. */
export interface Holder {
  project_id: string;
  tenant?: string | null | undefined;
  destination?: string | undefined;
}

/**
 * For each level, how much one holder may have as a multiple of what it leaves to the others. Alone, a holder gets
 * half with a multiple of 1, and eight ninths with 8.
 */
export interface Multiples {
  project: number;
  tenant?: number;
  destination?: number;
  /** In place of `destination` for those of a tenant, whose own share already leaves room for the others. */
  tenantDestination?: number;
}

interface Branch {
  held: number;
  below?: Map<string, Branch>;
}

const NOTHING: Branch = { held: 0 };
/** The branch of the work that has no tenant. No tenant has this name. */
const NO_TENANT = '';

const shareOf = (free: number, { held }: Branch, multiple = Infinity) =>
  multiple === Infinity ? free : Math.max(0, Math.ceil((multiple * free - held) / (multiple + 1)));

const childOf = (branch: Branch, name: string) => branch.below?.get(name) ?? NOTHING;

/** Adds to one branch, and gives it. A branch that holds nothing is dropped. */
function addTo(parent: Branch, name: string, amount: number): Branch {
  const below = (parent.below ??= new Map<string, Branch>());
  let child = below.get(name);
  if (!child) below.set(name, (child = { held: 0 }));
  if ((child.held += amount) <= 0) below.delete(name);
  return child;
}

/**
 * Shares a bounded amount of something, such as slots or bytes, by project, then by tenant, then by destination.
 * Nobody may hold more than a multiple of what is still free, so however many compete, some is left for the next to come.
 */
export class FairShares {
  readonly total: number;
  readonly #multiples: Multiples;
  readonly #root: Branch = { held: 0 };

  constructor(total: number, multiples: Multiples) {
    this.total = total;
    this.#multiples = multiples;
  }

  get used(): number {
    return this.#root.held;
  }

  /** How much more the holder may take. Other multiples, or another total, let chosen work go further than the rest. */
  roomFor({ project_id, tenant, destination }: Holder, multiples = this.#multiples, total = this.total): number {
    const ofProject = childOf(this.#root, project_id);
    const ofTenant = childOf(ofProject, tenant ?? NO_TENANT);
    let room = shareOf(Math.max(0, total - this.used), ofProject, multiples.project);
    if (tenant) room = shareOf(room, ofTenant, multiples.tenant);
    if (destination === undefined) return room;
    const multiple = (tenant ? multiples.tenantDestination : undefined) ?? multiples.destination;
    return shareOf(room, childOf(ofTenant, destination), multiple);
  }

  /** Takes an amount, whether there is room or not. A negative amount gives it back. */
  add({ project_id, tenant, destination }: Holder, amount: number): void {
    if (amount === 0) return;
    this.#root.held += amount;
    const ofTenant = addTo(addTo(this.#root, project_id, amount), tenant ?? NO_TENANT, amount);
    if (destination !== undefined) addTo(ofTenant, destination, amount);
  }
}
