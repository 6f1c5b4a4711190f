import { MIB } from '@sendwell/core/fields';
import type { Destination } from './destination.ts';

export const BYTE_BUDGET = 64 * MIB;

// Nobody may hold more than a multiple of what is still free. Alone, a destination gets five sixths of the slots,
// and however many compete, some are left for the next to come.
const PROJECT_MULTIPLE = 16;
const DESTINATION_MULTIPLE = 8;

/** The share that first attempts leave alone, or enough untried hosts that hang could take everything. */
const RESERVE = 1 / 8;

/** Once this many attempts are in doubt, each such destination gets one: hosts that hang together time out together. */
const MANY_IN_DOUBT = 32;

const shareOf = (free: number, held: number, multiple: number) =>
  Math.max(0, Math.ceil((multiple * free - held) / (multiple + 1)));

/** Slots that were taken together. */
export interface Grant {
  destination: Destination;
  /** Taken while the destination was not known to answer. */
  doubtful: boolean;
}

/** Shares a deliverer's slots and bytes between projects and destinations. */
export class Slots {
  readonly total: number;
  #used = 0;
  #doubtful = 0;
  #bytes = 0;
  #doubtfulBytes = 0;
  readonly #byProject = new Map<string, number>();

  constructor(total: number) {
    this.total = total;
  }

  get used(): number {
    return this.#used;
  }

  /** Destinations that are failing or untried share half of the slots, and half of the bytes. */
  get doubtfulRoom(): number {
    return Math.ceil(this.total / 2) - this.#doubtful;
  }

  /** How many more the destination may take, as far as the others are concerned. */
  roomFor(destination: Destination): number {
    const free = this.total - this.#used;
    if (free <= 0) return 0;
    const projectRoom = shareOf(free, this.#byProject.get(destination.project_id) ?? 0, PROJECT_MULTIPLE);
    const room = shareOf(projectRoom, destination.slots, DESTINATION_MULTIPLE);
    if (destination.health === 'answering') return Math.max(room, destination.slots === 0 ? 1 : 0);
    // While others hang, an untried one still gets its chance to answer.
    const chance =
      destination.health === 'untried' && destination.slots === 0 && projectRoom > this.total * RESERVE ? 1 : 0;
    const cautious = Math.max(MANY_IN_DOUBT - this.#doubtful, 1 - destination.slots);
    return Math.max(Math.min(room, this.doubtfulRoom, cautious), chance);
  }

  /** While this is above zero the destination may take another payload, of whatever size. */
  bytesFor(destination: Destination): number {
    const free = BYTE_BUDGET - this.#bytes;
    if (destination.health === 'answering') return shareOf(free, destination.bytes, 1);
    const chance = destination.health === 'untried' && destination.bytes === 0 && free > BYTE_BUDGET * RESERVE ? 1 : 0;
    return Math.max(shareOf(Math.min(free, BYTE_BUDGET / 2 - this.#doubtfulBytes), destination.bytes, 1), chance);
  }

  /** Takes slots and bytes, or with negative amounts gives them back. */
  add({ destination, doubtful }: Grant, slots: number, bytes: number): void {
    this.#used += slots;
    this.#bytes += bytes;
    if (doubtful) {
      this.#doubtful += slots;
      this.#doubtfulBytes += bytes;
    }
    const ofProject = (this.#byProject.get(destination.project_id) ?? 0) + slots;
    if (ofProject > 0) this.#byProject.set(destination.project_id, ofProject);
    else this.#byProject.delete(destination.project_id);
    destination.slots += slots;
    destination.bytes += bytes;
  }
}
