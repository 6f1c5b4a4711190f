// /v2 gives its queues, keys and groups whole. The console reads them in pages.
import * as field from '@sendwell/core/fields';
import { toPage } from '@sendwell/core/paging';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import type { QueueFamily } from '@sendwell/http/queue-family';
import { readReserved } from '@sendwell/http/reserve';
import { route } from '@sendwell/http/route';
import type { Store } from '@sendwell/store/db/store';
import { z } from 'zod';
import { FLOW_PREFIX, nameUnder, QUEUE_PREFIX } from '../../protocol/flow.ts';
import type { Group } from '../../store/groups.ts';
import { type QueueRow, READ_QUEUES } from '../../store/queues.ts';
import { startsInPeriod } from '../flow-control.ts';
import { sizeOfJson } from '../reserving.ts';
import { responses } from './shared.ts';

const PAGE_SIZE = 50;

const QUEUES = `${READ_QUEUES} AND starts_with(name, $2) AND name > $3 AND ($4::text IS NULL OR name = $2 || $4)
  AND substr(name, length($2) + 1) ~ $5 ORDER BY name LIMIT $6`;

const GROUPS = `
  SELECT name, endpoints FROM qstash_group WHERE project_id = $1 AND name > $2 AND strpos(lower(name), lower($3)) > 0
  ORDER BY name LIMIT ${PAGE_SIZE + 1}`;

export const queueFamilies = ({ clock }: Store) =>
  Object.entries({ qstash_queue: QUEUE_PREFIX, flow_key: FLOW_PREFIX }).map(([type, prefix]): QueueFamily => ({
    type,
    prefix,
    async list(sql, { projectId, after, name, pattern, limit }) {
      const values = [projectId, prefix, after?.name ?? prefix, name, pattern, limit];
      return (await sql.query<Omit<QueueRow, 'backlog'>>(QUEUES, values)).map((queue) => ({
        ...queue,
        shown: {
          name: nameUnder(prefix, queue.name)!,
          pinned: { parallelism: !!queue.pins?.parallelism, rate: !!queue.pins?.rate },
          rate_used: startsInPeriod(queue, clock.now()).count,
        },
      }));
    },
  }));

export const groupListRoute = ({ store: { db } }: ApiContext) =>
  route({
    method: 'get',
    path: '/qstash/topics',
    operationId: 'listGroups',
    scope: 'read',
    summary: 'A page of GET /v2/topics',
    query: z.strictObject({ cursor: field.key.optional(), q: field.key.optional() }),
    responses,
    async handle({ project, reserve, query: { cursor = '', q = '' } }) {
      const rows = await readReserved(reserve, () => db.query<Group>(GROUPS, [project.id, cursor, q]), sizeOfJson);
      const nameOf = ({ name }: Group) => name;
      return respond(
        200,
        toPage(rows, PAGE_SIZE, (group) => group, nameOf),
      );
    },
  });
