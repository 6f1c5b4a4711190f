import { SECOND } from '@sendwell/core/time';
import type { Owner } from './capacity.ts';

/** Attempts start a few at a time, so that few are alive when garbage is collected. That saves a tenth of a delivery. */
const STARTS_PER_TURN = 32;
/** A lone request needs about ten turns of the event loop, so one tenant's flood must not make them long. */
const STARTS_BESIDE_OTHERS = 8;
const OTHERS_MATTER_MS = SECOND;

interface Owned {
  reservation: { destination: Owner };
}

const ownerOf = ({ reservation: { destination } }: Owned) => `${destination.project_id} ${destination.tenant ?? ''}`;

/** Says how many attempts start in one turn of the event loop. */
export class StartPace {
  #lastOwner: string | undefined;
  #sharedUntil = 0;

  /** Whether more than one tenant or project has had work lately. */
  isShared(now: number): boolean {
    return now < this.#sharedUntil;
  }

  /** Takes the next turn's claims from the front of the list. */
  take<Claim extends Owned>(claims: Claim[], now: number): Claim[] {
    let [count, inARow] = [0, 0];
    for (; count < Math.min(claims.length, STARTS_PER_TURN); count++, inARow++) {
      const owner = ownerOf(claims[count]!);
      if (owner !== (this.#lastOwner ?? owner)) [inARow, this.#sharedUntil] = [0, now + OTHERS_MATTER_MS];
      this.#lastOwner = owner;
      if (inARow === STARTS_BESIDE_OTHERS && this.isShared(now)) break;
    }
    return claims.splice(0, count);
  }
}
