// A follow-up is a delivery that is known before its result is written. A consequence is a change that depends on stored
// state, so it is worked out inside the result's transaction, after the result has passed the fence.
import type { Query, Sql } from '../sql.ts';
import type { Wakeups } from './wakeups.ts';

export interface ConsequenceHandler<Item = unknown> {
  /** Results are completed together only with others of the same handler. */
  name: string;
  /** For each item, whether it may still change anything. Once that is false it stays so, so this needs no lock. */
  matters(sql: Sql, items: Item[]): Promise<boolean[]>;
  /** Locks the state that `apply` changes. It is taken before `lockLimits`, so every writer of that state must do the same. */
  lock(projectIds: string[]): Query;
  /** It may run more than once. Rows of `work` are already locked by then, so it must not wait for others. */
  apply(sql: Sql, items: Item[]): Promise<Wakeups>;
}

export interface Consequence<Item = unknown> {
  handler: ConsequenceHandler<Item>;
  item: Item;
  /** About how much it will write. */
  bytes: number;
}
