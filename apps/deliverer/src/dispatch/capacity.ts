import { MIB } from '@sendwell/core/bytes';
import { FairShares, type Multiples } from '@sendwell/core/fair-shares';

export const BYTE_BUDGET = 64 * MIB;
/** The largest payload that may go beyond the shares, as a destination's only one. */
export const MODEST_BYTES = MIB / 4;

/** Alone, a destination or a tenant gets about five sixths of the slots. */
const SLOT_MULTIPLES: Multiples = { project: 16, tenant: 8, destination: 8, tenantDestination: 32 };
/** A destination's first slot may go a little beyond the shares, so that it does not wait for slow ones to answer. */
const FIRST_SLOT_MULTIPLES: Multiples = { project: 32, tenant: 8 };
/** Alone, a destination gets about half of the bytes, and a tenant two thirds. */
const BYTE_MULTIPLES: Multiples = { project: 8, tenant: 3, destination: 1.5, tenantDestination: 3 };
/** The budget as a modest payload sees it. Large ones never reach the extra part, so they cannot keep it waiting. */
const MODEST_BUDGET = { responsive: BYTE_BUDGET + 16 * MIB, untried: BYTE_BUDGET + 8 * MIB, unresponsive: BYTE_BUDGET };

/** The share that first attempts leave alone. Otherwise enough untried hosts that hang could take everything. */
const RESERVE = 1 / 8;
/** Once this many attempts are unproven, each such destination gets one, since hosts that hang together time out together. */
const MANY_UNPROVEN = 32;

/** `unresponsive` means that its latest attempt timed out or could not connect. */
export type Trust = 'responsive' | 'untried' | 'unresponsive';

/** Whose work it is. To the dispatcher a tenant is only a name. */
export interface Owner {
  project_id: string;
  tenant?: string | null | undefined;
}

/** A destination, as far as capacity is concerned. */
export interface Holder extends Owner {
  /** Tells it from the owner's other destinations. */
  destination: string;
  trust: Trust;
  slots: number;
  bytes: number;
}

/** Slots and bytes that were taken together. */
export interface Share {
  destination: Holder;
  /** Set if the destination was not known to respond: how much of it counts in the half for such destinations. */
  unproven?: { slots: number; bytes: number } | undefined;
}

/** A destination of this owner that holds nothing yet. */
export const newcomer = ({ project_id, tenant }: Owner, trust: Trust): Holder => ({
  project_id,
  tenant,
  destination: '',
  trust,
  slots: 0,
  bytes: 0,
});

/** Whether the project has more than the reserve left, and the tenant more than three quarters of it. */
const isAboveReserve = (shares: FairShares, { project_id, tenant }: Owner) =>
  shares.roomFor({ project_id }) > shares.total * RESERVE &&
  shares.roomFor({ project_id, tenant }) > shares.total * RESERVE * 0.75;

/** What is taken beyond an owner's part of the half does not count in it, so the other owners keep theirs. */
function countUnproven(half: FairShares, holder: Holder, counted: number, amount: number): number {
  const change = amount < 0 ? Math.max(amount, -counted) : half.roomFor(holder) > 0 ? amount : 0;
  half.add(holder, change);
  return counted + change;
}

/** Shares a deliverer's slots and bytes by project, tenant and destination. A slot is room for one attempt. */
export class Capacity {
  readonly total: number;
  readonly #slots: FairShares;
  readonly #bytes = new FairShares(BYTE_BUDGET, BYTE_MULTIPLES);
  // Destinations that are untried or unresponsive share half of the slots, and half of the bytes.
  readonly #unprovenSlots: FairShares;
  readonly #unprovenBytes = new FairShares(BYTE_BUDGET / 2, BYTE_MULTIPLES);

  constructor(total: number) {
    this.total = total;
    this.#slots = new FairShares(total, SLOT_MULTIPLES);
    this.#unprovenSlots = new FairShares(Math.ceil(total / 2), SLOT_MULTIPLES);
  }

  get used(): number {
    return this.#slots.used;
  }

  /** How many more slots the destination may take, as far as the others are concerned. */
  roomFor(destination: Holder): number {
    const { trust, slots } = destination;
    let room = this.#slots.roomFor(destination);
    if (room === 0 && slots === 0 && trust !== 'unresponsive')
      room = Math.min(1, this.#slots.roomFor(destination, FIRST_SLOT_MULTIPLES));
    if (trust === 'responsive') return room;
    // While others hang, an untried one still gets its chance to respond.
    const chance = trust === 'untried' && slots === 0 && isAboveReserve(this.#slots, destination);
    const cautious = Math.max(MANY_UNPROVEN - this.#unprovenSlots.used, 1 - slots);
    return Math.max(Math.min(room, this.#unprovenSlots.roomFor(destination), cautious), Number(chance));
  }

  /** A probe may go beyond its destination's share, as if the destination held nothing yet. */
  hasRoomForProbe(destination: Holder): boolean {
    return this.roomFor(newcomer(destination, 'unresponsive')) > 0;
  }

  /** How many more bytes the destination may take. */
  bytesFor(destination: Holder): number {
    const share = this.#shareOfBytes(destination);
    if (share >= MODEST_BYTES || destination.bytes > 0) return share;
    return this.#bytes.roomFor(destination, BYTE_MULTIPLES, MODEST_BUDGET[destination.trust]) > 0 ? MODEST_BYTES : 0;
  }

  /** While any of its share is left, a destination may take a payload of any size. Otherwise small ones could starve it. */
  admitsPayload(destination: Holder, bytes: number): boolean {
    return this.#shareOfBytes(destination) > 0 || bytes <= this.bytesFor(destination);
  }

  /** Takes slots and bytes, or with negative amounts gives them back. */
  add({ destination, unproven }: Share, slots: number, bytes: number): void {
    this.#slots.add(destination, slots);
    this.#bytes.add(destination, bytes);
    if (unproven) {
      unproven.slots = countUnproven(this.#unprovenSlots, destination, unproven.slots, slots);
      unproven.bytes = countUnproven(this.#unprovenBytes, destination, unproven.bytes, bytes);
    }
    destination.slots += slots;
    destination.bytes += bytes;
  }

  #shareOfBytes(destination: Holder): number {
    const { trust, bytes } = destination;
    const room = this.#bytes.roomFor(destination);
    if (trust === 'responsive') return room;
    const chance = trust === 'untried' && bytes === 0 && isAboveReserve(this.#bytes, destination);
    return Math.max(Math.min(room, this.#unprovenBytes.roomFor(destination)), Number(chance));
  }
}
