// What /requests does for requests, for every kind of delivery.
import type { Kind } from '@sendwell/core/delivery/model';
import { notFound } from '@sendwell/core/errors';
import { word } from '@sendwell/core/fields';
import { BAD_CURSOR, pageLimit, pageOf, toPageById } from '@sendwell/core/paging';
import { historyCutoff } from '@sendwell/core/projects/project';
import { filterFields, readFilter } from '@sendwell/core/requests/filter';
import { replayInput } from '@sendwell/core/requests/input';
import { kindOfId, LISTED_KINDS, REPLAYABLE_KINDS } from '@sendwell/core/requests/kinds';
import {
  enqueuedRequest,
  requestDetail,
  requestSummary,
  type SummaryRow,
  viewSummary,
} from '@sendwell/core/requests/objects';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readDetail } from '@sendwell/http/deliveries/read';
import { findReplayable, MAX_REPLAY_BYTES, replayRequest } from '@sendwell/http/deliveries/replay';
import { respond } from '@sendwell/http/envelope';
import { stopIfHungUp } from '@sendwell/http/hang-up';
import { type Route, route } from '@sendwell/http/route';
import { listAcrossKinds } from '@sendwell/store/lists/across-kinds';
import { z } from 'zod';
import { CANCEL_RESPONSES, cancelOne } from '../requests/change.ts';

// `metadata.<key>` is a family of names, so the filters are read in a second step.
const listQuery = z.looseObject({
  kind: word(LISTED_KINDS).optional().describe('By default, all of them'),
  limit: pageLimit,
  cursor: z
    .string()
    .regex(/^[a-z]{3}_[0-9a-z]{24}$/, BAD_CURSOR)
    .optional(),
});

const deliverySummary = requestSummary.extend({
  kind: z.enum(LISTED_KINDS),
  url: z.string().describe('For a job, only the origin'),
});

/** A job's URL holds its parameters, which not every key may see. */
function viewDelivery(row: SummaryRow, now: number): z.output<typeof deliverySummary> {
  const kind = kindOfId(row.id, LISTED_KINDS)!;
  return { ...viewSummary(row, now), kind, url: kind === 'job' ? new URL(row.url).origin : row.url };
}

/** Steps and alerts can be read here, but only their run or their cause decides whether they are sent. */
const SHOWN_KINDS: Kind[] = [...REPLAYABLE_KINDS, 'step', 'step_callback', 'alert'];

function kindOf(id: string, among: readonly Kind[] = REPLAYABLE_KINDS) {
  const kind = kindOfId(id, among);
  if (!kind) throw notFound('request, callback or message');
  return kind;
}

export const deliveryRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'get',
    path: '/deliveries',
    operationId: 'listDeliveries',
    scope: 'read',
    summary: 'List requests, jobs, callbacks and QStash messages, newest first',
    query: listQuery,
    filters: filterFields,
    responses: { 200: pageOf(deliverySummary) },
    async handle({ project, req, query: { kind, limit, cursor, ...filters } }) {
      const filter = readFilter(await resolveFilterKeys(context, project, filters));
      const { db, clock } = context.store;
      const now = clock.now();
      // A match on a job's URL would confirm a guess at its parameters.
      const kinds = (kind ? [kind] : LISTED_KINDS).filter((each) => each !== 'job' || !filter.url);
      const listing = { projectId: project.id, filter, cutoff: historyCutoff(project, now), cursor, limit: limit + 1 };
      const rows = await listAcrossKinds(db, kinds, { ...listing, beforeStep: () => stopIfHungUp(req) });
      return respond(
        200,
        toPageById(rows, limit, (row) => viewDelivery(row, now)),
      );
    },
  }),
  route({
    method: 'get',
    path: '/deliveries/:id',
    operationId: 'getDelivery',
    scope: 'read',
    summary: 'Show a request, a callback or a QStash message with its attempts',
    responses: { 200: requestDetail },
    handle: async ({ project, params: { id } }) =>
      respond(200, await readDetail(context, project, id, kindOf(id, SHOWN_KINDS))),
  }),
  route({
    method: 'post',
    path: '/deliveries/:id/cancel',
    operationId: 'cancelDelivery',
    scope: 'manage',
    summary: 'Cancel a request, a callback or a QStash message',
    responses: CANCEL_RESPONSES,
    handle: ({ project, params: { id } }) => cancelOne(context, project, id, kindOf(id)),
  }),
  route({
    method: 'post',
    path: '/deliveries/:id/replay',
    operationId: 'replayDelivery',
    scope: 'manage',
    summary: 'Send a finished request, callback or QStash message again, under a new id',
    body: replayInput,
    maxBytes: MAX_REPLAY_BYTES,
    idempotent: true,
    responses: { 201: enqueuedRequest },
    async handle(call) {
      const { id } = call.params;
      return replayRequest(context, call, await findReplayable(context, call.project, id, kindOf(id)));
    },
  }),
];
