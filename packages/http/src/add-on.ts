import type { Claim } from '@sendwell/core/delivery/claim';
import type { Outcome } from '@sendwell/core/delivery/settle';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Webhook } from '@sendwell/core/requests/webhooks';
import type { Settings } from '@sendwell/core/settings';
import type { Log } from '@sendwell/runtime/log';
import type { Task } from '@sendwell/runtime/tasks';
import type { Pruning } from '@sendwell/store/db/batches';
import type { Database, Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import type { Claimant } from '@sendwell/store/engine/claim-sql';
import type { Eraser } from '@sendwell/store/erasure/finish';
import type { StoreAddOn } from '@sendwell/store/open';
import type { PartitionedTable } from '@sendwell/store/retention/partitions';
import type { TemplateReaders } from '@sendwell/store/schedules/templates';
import type { Express } from 'express';
import type { Section } from './apply/section.ts';
import type { ApiContext } from './context.ts';
import type { QueueFamily } from './queue-family.ts';
import type { Route } from './route.ts';

/** What an add-on is made from, in the api and in a deliverer alike. */
export interface Services {
  settings: Settings;
  log: Log;
  store: Store;
}

/** What a deliverer lends to an add-on's steps. */
export interface Engine {
  sql: Sql;
  notify(this: void, wakeups: Wakeups): void;
  /** Ends the work that `claim` takes, without sending it, and tells how much that was. */
  endWork(this: void, claim: (claimant: Claimant) => Promise<Claim[]>, outcome: Outcome): Promise<number>;
}

/**
 * A feature that the two composition roots plug in. It imports packages and never an app. Resealing its data and deleting
 * a project's need no hook, since both read the tables from Postgres's catalogue.
 */
export interface AddOn extends StoreAddOn {
  /** Its routes under /v1, which the console gets too. */
  routes?(context: ApiContext): Route[];
  /** What a configuration can declare of it. A section may name things of those before it. */
  sections?: Section[];
  /** What it sends, for the OpenAPI document. */
  webhooks?: Record<string, Webhook>;
  /** Serves its other paths, and gives any routes that only the console calls. */
  mount(context: ApiContext, app: Express): Route[];
  queueFamilies?: QueueFamily[];
  /** By the prefix of an id, a query for the `project_id` of what `$1` names. The console's search uses them. */
  locators?: Record<string, string>;
  /** The `api` of its schedules, which the console lists beside those of /v1. */
  scheduleApi?: string;
  scheduleReaders?(sql: Sql): TemplateReaders;
  /** Steps that write what has gathered in memory: every other second, and when the deliverer stops. */
  writeSteps?: Task['steps'];
  /** Steps that end waiting work, or end its wait. They run each second. */
  endSteps?(engine: Engine): Task['steps'];
  /** Deletes what it has stored that ended before `cutoff`. */
  prune(db: Database, cutoff: Date): Pruning;
  partitioned?: PartitionedTable;
  eraser?: Eraser;
}
