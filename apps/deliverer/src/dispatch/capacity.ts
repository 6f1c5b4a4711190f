import { MIB } from '@sendwell/core/bytes';

export const BYTE_BUDGET = 64 * MIB;

// Nobody may hold more than a multiple of what is still free. Alone, a destination gets five sixths of the slots,
// and however many compete, some are left for the next to come.
const PROJECT_MULTIPLE = 16;
const DESTINATION_MULTIPLE = 8;
/** The share that first attempts leave alone. Otherwise enough untried hosts that hang could take everything. */
const RESERVE = 1 / 8;
/** Once this many attempts are unproven, each such destination gets one, since hosts that hang together time out together. */
const MANY_UNPROVEN = 32;

const shareOf = (free: number, held: number, multiple: number) =>
  Math.max(0, Math.ceil((multiple * free - held) / (multiple + 1)));

/** `unresponsive` means that its latest attempt timed out or could not connect. */
export const TRUST_LEVELS = ['responsive', 'untried', 'unresponsive'] as const;
export type Trust = (typeof TRUST_LEVELS)[number];

/** A destination, as far as capacity is concerned. */
export interface Holder {
  project_id: string;
  trust: Trust;
  slots: number;
  bytes: number;
}

/** Slots that were taken together. */
export interface Share {
  destination: Holder;
  /** Taken while the destination was not known to respond. */
  unproven: boolean;
}

/** Shares a deliverer's slots and bytes between projects and destinations. A slot is room for one attempt. */
export class Capacity {
  readonly total: number;
  #used = 0;
  #unproven = 0;
  #bytes = 0;
  #unprovenBytes = 0;
  readonly #byProject = new Map<string, number>();

  constructor(total: number) {
    this.total = total;
  }

  get used(): number {
    return this.#used;
  }

  /** Destinations that are untried or unresponsive share half of the slots, and half of the bytes. */
  get #unprovenRoom(): number {
    return Math.ceil(this.total / 2) - this.#unproven;
  }

  /** How many more the destination may take, as far as the others are concerned. */
  roomFor(destination: Holder): number {
    const free = this.total - this.#used;
    if (free <= 0) return 0;
    const projectRoom = shareOf(free, this.#byProject.get(destination.project_id) ?? 0, PROJECT_MULTIPLE);
    const room = shareOf(projectRoom, destination.slots, DESTINATION_MULTIPLE);
    if (destination.trust === 'responsive') return Math.max(room, destination.slots === 0 ? 1 : 0);
    // While others hang, an untried one still gets its chance to respond.
    const chance = destination.trust === 'untried' && destination.slots === 0 && projectRoom > this.total * RESERVE;
    const cautious = Math.max(MANY_UNPROVEN - this.#unproven, 1 - destination.slots);
    return Math.max(Math.min(room, this.#unprovenRoom, cautious), Number(chance));
  }

  /** A probe may go beyond its destination's share, as if the destination held nothing yet. */
  hasRoomForProbe({ project_id }: Holder): boolean {
    return this.roomFor({ project_id, trust: 'unresponsive', slots: 0, bytes: 0 }) > 0;
  }

  /** While this is above zero the destination may take another payload, of whatever size. */
  bytesFor(destination: Holder): number {
    const free = BYTE_BUDGET - this.#bytes;
    if (destination.trust === 'responsive') return shareOf(free, destination.bytes, 1);
    const chance = destination.trust === 'untried' && destination.bytes === 0 && free > BYTE_BUDGET * RESERVE;
    const unprovenFree = Math.min(free, BYTE_BUDGET / 2 - this.#unprovenBytes);
    return Math.max(shareOf(unprovenFree, destination.bytes, 1), Number(chance));
  }

  /** Takes slots and bytes, or with negative amounts gives them back. */
  add({ destination, unproven }: Share, slots: number, bytes: number): void {
    this.#used += slots;
    this.#bytes += bytes;
    if (unproven) {
      this.#unproven += slots;
      this.#unprovenBytes += bytes;
    }
    const ofProject = (this.#byProject.get(destination.project_id) ?? 0) + slots;
    if (ofProject > 0) this.#byProject.set(destination.project_id, ofProject);
    else this.#byProject.delete(destination.project_id);
    destination.slots += slots;
    destination.bytes += bytes;
  }
}
