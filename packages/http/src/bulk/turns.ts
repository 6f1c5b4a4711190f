import { FairLine } from '@sendwell/core/fair-line';
import { FairShares, type Holder } from '@sendwell/core/fair-shares';

/** Of the pool's ten. A project gets two at most, and each of its tenants one. */
const CONNECTIONS = 3;
/** The operator's own calls count as those of one more tenant. No tenant has this name. */
const OPERATOR = '\0';

/** Gives the steps of bulk calls and counts their turns, by project and then by tenant. */
export class BulkTurns {
  readonly #shares = new FairShares(CONNECTIONS, { project: 1, tenant: 1 });
  readonly #waiting = new FairLine<{ holder: Holder; begin(): void }>();

  async run<Result>({ project_id, tenant }: Holder, step: () => Promise<Result>): Promise<Result> {
    const holder = { project_id, tenant: tenant ?? OPERATOR };
    await new Promise<void>((begin) => {
      this.#waiting.add({ holder, begin });
      this.#beginWaiting();
    });
    try {
      return await step();
    } finally {
      this.#shares.add(holder, -1);
      this.#beginWaiting();
    }
  }

  #beginWaiting(): void {
    const next = () => this.#waiting.find(({ holder }) => this.#shares.roomFor(holder) > 0);
    for (let turn = next(); turn; turn = next()) {
      this.#waiting.remove(turn);
      this.#shares.add(turn.holder, 1);
      turn.begin();
    }
  }
}
