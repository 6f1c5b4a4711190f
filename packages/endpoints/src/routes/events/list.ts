import { MIB } from '@sendwell/core/bytes';
import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { isId } from '@sendwell/core/ids';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import { requireScope } from '@sendwell/core/projects/scopes';
import type { ApiContext } from '@sendwell/http/context';
import type { Call } from '@sendwell/http/route';
import { previewer } from '../../rules/events/preview.ts';
import { EVENT_PREFIX, type EventFilter, viewEvent } from '../../rules/events/schemas.ts';
import { findEvents, listEventIds } from '../../store/events/find.ts';
import { readResults } from '../../store/events/results.ts';
import { eventOfDelivery } from '../../store/events/search.ts';
import { sourceIdOf } from '../../store/sources/find.ts';
import { dataOwnerOf } from '../owner.ts';
import { openPayloads } from './open-payloads.ts';

/** A page of a search ends after this many events or bytes, however few of them match. */
const EVENTS_PER_SEARCH = 2000;
const BYTES_PER_SEARCH = 8 * MIB;

type ListCall = Call<Project, EventFilter>;

interface Found {
  /** By the ids of the events to show. */
  previews: Map<string, string | undefined>;
  /** How many of the candidates were looked at. */
  seen: number;
}

/** Opens the candidates' payloads in order, and keeps those that hold `text`. */
async function withPreviews({ store }: ApiContext, call: ListCall, candidates: string[], text: string): Promise<Found> {
  const found: Found = { previews: new Map(), seen: 0 };
  const previewOf = previewer(text);
  let bytes = 0;
  for await (const { id, payload } of openPayloads(store, call)(candidates)) {
    const preview = payload && previewOf(payload);
    found.seen++;
    if (preview !== undefined) found.previews.set(id, preview);
    if (found.previews.size === call.query.limit || (bytes += payload?.length ?? 0) >= BYTES_PER_SEARCH) break;
  }
  return found;
}

/** The id of the event that `q` names, by its own id or by that of one of its deliveries. */
const eventNamedBy = async ({ store }: ApiContext, projectId: string, q: string) =>
  isId(ID_PREFIX.request, q) ? eventOfDelivery(store.db, projectId, q) : isId(EVENT_PREFIX, q) ? q : undefined;

/** A page of events, each with its result. Those of a search have a preview, and in the portal all do. */
export async function readEventPage(context: ApiContext, call: ListCall, alwaysPreviews: boolean) {
  const { store, prisma } = context;
  const { q, limit } = call.query;
  if (q) requireScope(call.scopes, 'payloads');
  const cutoff = historyCutoff(call.project, store.clock.now());
  const source_id = await sourceIdOf(prisma, call.project.id, call.query.source_id);
  const list = (filter: { id?: string; limit?: number }) =>
    listEventIds(prisma, dataOwnerOf(call), { ...call.query, source_id, ...filter }, cutoff);

  const id = q && (await eventNamedBy(context, call.project.id, q));
  const named = id ? await list({ id }) : [];
  const text = named.length === 0 ? (q ?? '') : '';
  const size = text ? EVENTS_PER_SEARCH : limit;
  const listed = named.length > 0 ? named : await list({ limit: size });
  const candidates = listed.slice(0, size);
  const { previews, seen } =
    q || alwaysPreviews
      ? await withPreviews(context, call, candidates, text)
      : { previews: new Map(candidates.map((each) => [each, undefined])), seen: candidates.length };

  const ids = [...previews.keys()];
  const [rows, results] = await Promise.all([findEvents(prisma, call.project.id, ids), readResults(store.db, ids)]);
  return {
    items: rows.map((row) => ({ ...viewEvent(row), result: results.get(row.id), preview: previews.get(row.id) })),
    next_cursor: seen < listed.length ? listed[seen - 1]! : null,
  };
}
