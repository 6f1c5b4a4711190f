import type { NameCursor } from '@sendwell/core/name-cursor';
import type { Queue } from '@sendwell/core/queues/objects';
import type { Sql } from '@sendwell/store/db/sql';

export interface QueueSearch {
  projectId: string;
  /** The last queue of the page before, under its name in the engine. */
  after?: NameCursor;
  /** A regular expression for what the user calls it. */
  pattern: string;
  /** The one that the user's own API knows by this name. */
  name?: string;
  limit: number;
}

/** An engine's queue. `shown` has the name that its user knows, and whatever else only its family has. */
export type FamilyMember<Shown = object> = Queue & { rank?: number; shown: { name: string } & Shown };

/** The engine's queues that stand for one sort of thing, such as endpoints. The console lists all sorts together. */
export interface QueueFamily {
  type: string;
  /** Their names in the engine begin with this. */
  prefix: string;
  list(sql: Sql, search: QueueSearch): Promise<FamilyMember[]>;
}
