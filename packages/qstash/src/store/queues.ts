// Named queues and flow-control keys, by their names in the engine.
import { KB } from '@sendwell/core/bytes';
import type { Backlog, Queue } from '@sendwell/core/queues/objects';
import type { RateLog } from '@sendwell/core/queues/rate';
import type { Reserve } from '@sendwell/http/reserve';
import type { Database } from '@sendwell/store/db/sql';
import { inSnapshot, queueBacklogs } from '@sendwell/store/queues/backlog';
import type { Pins } from './flows.ts';

const QUEUES_PER_READ = 500;

export interface QueueRow extends Queue {
  log: RateLog | null;
  pins: Pins | null;
  created_at: Date;
  updated_at: Date;
  backlog: Backlog;
}

export const READ_QUEUES = `
  SELECT q.*, (SELECT to_json(log) FROM rate_log log WHERE project_id = $1 AND queue = q.name) AS log,
    (SELECT to_json(pin) FROM qstash_pin pin WHERE project_id = $1 AND queue = q.name) AS pins
  FROM queue q WHERE project_id = $1`;

const readQueues = (db: Database, projectId: string, rest: string, values: string[]): Promise<QueueRow[]> =>
  inSnapshot(db, async (sql) => {
    const rows = await sql.query<QueueRow>(`${READ_QUEUES} AND ${rest}`, [projectId, ...values]);
    const backlogs = await queueBacklogs(
      sql,
      projectId,
      rows.map((row) => row.name),
    );
    return rows.map((row) => ({ ...row, backlog: backlogs.get(row.name)! }));
  });

export const findQueueWithBacklog = async (db: Database, projectId: string, name: string) =>
  (await readQueues(db, projectId, 'name = $2', [name]))[0];

/** The queues whose names begin with `prefix`, by name. A project may have a flow-control key for each of its users. */
export async function* listQueuesUnder(
  db: Database,
  reserve: Reserve,
  projectId: string,
  prefix: string,
): AsyncGenerator<QueueRow> {
  await reserve(QUEUES_PER_READ * KB);
  for (let after = prefix; ;) {
    const page = `name > $2 AND starts_with(name, $3) ORDER BY name LIMIT ${QUEUES_PER_READ}`;
    const rows = await readQueues(db, projectId, page, [after, prefix]);
    yield* rows;
    if (rows.length < QUEUES_PER_READ) return;
    after = rows.at(-1)!.name;
  }
}

/** Attempts that are under way end by themselves, and callbacks that wait in it are still sent. */
export const deleteQueue = (db: Database, projectId: string, name: string) =>
  db.pipeline<unknown>({
    log: ['DELETE FROM rate_log WHERE project_id = $1 AND queue = $2', [projectId, name]],
    queue: ['DELETE FROM queue WHERE project_id = $1 AND name = $2', [projectId, name]],
  });
