import { pageOf, toPage } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { statObject, statsCursor, type StatsFilter } from '@sendwell/core/projects/stats';
import { readStats } from '@sendwell/store/projects/stats';
import type { z } from 'zod';
import type { ApiContext } from './context.ts';
import { respond } from './envelope.ts';
import { readReserved } from './reserve.ts';
import { type Call, route } from './route.ts';

const ITEM_BYTES = 512;

/** `narrow` gives the part of the filter that the caller has no say in. */
export const statsRoute = (
  { store }: ApiContext,
  query: z.ZodType<StatsFilter>,
  narrow: (call: Call<Project, StatsFilter>) => Partial<StatsFilter> = () => ({}),
) =>
  route({
    method: 'get',
    path: '/stats',
    operationId: 'listStats',
    scope: 'read',
    summary: 'Count deliveries by hour, day or month, oldest first',
    query,
    responses: { 200: pageOf(statObject) },
    async handle(call) {
      const { project, query: given, reserve } = call;
      const name = given.endpoint_id;
      const endpoint = name ? (await store.directory.find(store.db, project.id, [name])).get(name) : undefined;
      // Rows are found by their tenant.
      const filter = { tenant: endpoint?.tenant, ...given, endpoint_id: endpoint?.id ?? name, ...narrow(call) };
      const read = () => readStats(store.db, project.id, filter, store.clock.now());
      const rows = await readReserved(reserve, read, (all) => all.length * ITEM_BYTES);
      return respond(
        200,
        toPage(rows, given.limit, (row) => row, statsCursor),
      );
    },
  });
