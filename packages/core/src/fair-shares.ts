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

function add(branch: Branch, [name, ...rest]: (string | undefined)[], amount: number): void {
  branch.held += amount;
  if (name === undefined) return;
  const child = branch.below?.get(name) ?? { held: 0 };
  add(child, rest, amount);
  if (child.held > 0) (branch.below ??= new Map()).set(name, child);
  else branch.below?.delete(name);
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

  /** How much more the holder may take. */
  roomFor({ project_id, tenant, destination }: Holder): number {
    const ofProject = childOf(this.#root, project_id);
    const ofTenant = childOf(ofProject, tenant ?? NO_TENANT);
    let room = shareOf(Math.max(0, this.total - this.used), ofProject, this.#multiples.project);
    if (tenant) room = shareOf(room, ofTenant, this.#multiples.tenant);
    return destination === undefined
      ? room
      : shareOf(room, childOf(ofTenant, destination), this.#multiples.destination);
  }

  /** Takes an amount, whether there is room or not. A negative amount gives it back. */
  add({ project_id, tenant, destination }: Holder, amount: number): void {
    add(this.#root, [project_id, tenant ?? NO_TENANT, destination], amount);
  }
}
