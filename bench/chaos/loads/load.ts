import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';

/** A kind of load. It is called once, before the first fault, to set up what it needs. */
export type Load = (rig: Rig) => StartedLoad | Promise<StartedLoad>;

export interface StartedLoad {
  /** How often `offer` is called, against the other loads. The weights add up to about 1,200. */
  weight?: number;
  /** Starts one piece of load, and tells how many ledger entries it holds. `done` must not reject. */
  offer?(random: Random): { size: number; done: Promise<unknown> };
  /** Reads what it needs from the history, which is about to be dropped. */
  readHistory?(): Promise<void>;
  /** Called after the last fault, before the run waits for unfinished work. It may say what it saw. */
  finish?(): Promise<string | void>;
}
