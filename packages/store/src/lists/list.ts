import { type Delivery, FINISHED, ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import type { ItemRow } from '@sendwell/core/requests/views';
import type { PreparedStatement } from '@sendwell/core/sql';
import { type Database, Parameters, prepared, type Queries } from '../db/sql.ts';
import { DELIVERY_COLUMNS } from '../deliveries/columns.ts';
import { ATTEMPT_ERROR, METADATA_TEXT, withParsedMetadata } from '../deliveries/find.ts';
import { IS_REPLAYED } from '../deliveries/replay-sources.ts';
import { statusValues } from '../engine/outcome-keys.ts';
import { allConditions, type Listing, type Search, searchOf } from './listing.ts';
import { type Source, sourcesOf } from './sources.ts';

const GROWTH = 5;
const MAX_ROWS_PER_STEP = 20_000;
const MAX_SHORT_STEP = 1001;

/** A source is read in the order of its index, whatever the statistics say. A new partition has none. */
const IN_INDEX_ORDER = 'SET LOCAL enable_sort = off; SET LOCAL max_parallel_workers_per_gather = 0';
const WITH_KEPT_PLAN = `${IN_INDEX_ORDER}; SET LOCAL plan_cache_mode = force_generic_plan`;

/** Reads `count` rows of the source, and gives the first `limit` of them that match. Each row also says how far it read. */
function step(search: Search, source: Source, count: number): [text: string, values: unknown[]] {
  const parameters = new Parameters();
  const text = `
    WITH scanned AS MATERIALIZED (${source.select(search, count, parameters)}
    ), reach AS MATERIALIZED (
      SELECT count(*) < ${count} AS is_source_done, ${search.oldestFirst ? 'max' : 'min'}(id) AS scanned_to FROM scanned
    )
    SELECT * FROM reach LEFT JOIN LATERAL (
      SELECT found.* FROM scanned, LATERAL (
        SELECT ${search.columns ?? DELIVERY_COLUMNS}
        FROM (SELECT * FROM delivery WHERE id = scanned.id AND partition = scanned.partition OFFSET 0) AS delivery
        WHERE ${allConditions(search, parameters).join(' AND ')} LIMIT 1
      ) AS found
      WHERE may_match ${source.isUnordered ? 'AND is_source_done' : ''} LIMIT ${parameters.add(search.limit)}
    ) AS page ON true`;
  return [text, parameters.values];
}

/** Each connection keeps a plan for each. A console and a few programs use far fewer shapes of list than this. */
const MAX_PREPARED = 48;
const statements = new Map<string, PreparedStatement>();

/** Planning a short step over all partitions takes several times as long as running it, so its plan is kept. */
function withPlan([text, values]: ReturnType<typeof step>, isShort: boolean): Queries {
  if (isShort && !statements.has(text) && statements.size < MAX_PREPARED)
    statements.set(text, prepared(`list-${statements.size}`, text));
  const statement = statements.get(text);
  return { plan: [statement ? WITH_KEPT_PLAN : IN_INDEX_ORDER], found: [statement ?? text, values] };
}

type Reached<Row> = Row & { id: string | null; is_source_done: boolean; scanned_to: string };

/**
 * Lists deliveries in the order of their ids. It reads the list's sources in turns, a little more of each every time.
 * Any source holds all the matches, so each step moves the cursor for all of them, and a narrow source moves it far.
 * The cost is therefore a small multiple of what the best index would take, with no estimate to get wrong.
 */
export async function listDeliveries<Row = Delivery>(db: Pick<Database, 'pipeline'>, listing: Listing): Promise<Row[]> {
  const search = searchOf(listing);
  const sources = sourcesOf(search);
  const rows: Row[] = [];
  for (let count = listing.limit; ; count = Math.min(count * GROWTH, MAX_ROWS_PER_STEP)) {
    const isFirstRound = count === listing.limit;
    for (const source of sources) {
      // An unordered source costs much when its value is common, so the others get a round to fill the page first.
      if (source.isUnordered && isFirstRound && count < MAX_ROWS_PER_STEP) continue;
      listing.beforeStep?.();
      const query = step(search, source, Math.min(count * source.speed, MAX_ROWS_PER_STEP * 5));
      const { found } = await db.pipeline<{ found: Reached<Row>[] }>(
        withPlan(query, isFirstRound && count <= MAX_SHORT_STEP),
      );
      const { is_source_done, scanned_to } = found[0]!;
      for (const { is_source_done: _, scanned_to: __, ...row } of found) if (row.id !== null) rows.push(row as Row);
      search.limit = listing.limit - rows.length;
      if (is_source_done || search.limit === 0) return rows;
      if (!source.isUnordered) search[search.oldestFirst ? 'above' : 'below'] = scanned_to;
    }
  }
}

const ITEM_COLUMNS = `${DELIVERY_COLUMNS}, ${METADATA_TEXT}, ${ATTEMPT_ERROR}, ${IS_REPLAYED} AS replayed`;

/** The rows of a list that shows deliveries whole. */
export async function listSummaries(db: Database, listing: Listing): Promise<ItemRow[]> {
  const rows = await listDeliveries<Omit<ItemRow, 'metadata'> & { metadata: string }>(db, {
    ...listing,
    columns: ITEM_COLUMNS,
  });
  // Parsed metadata can take twenty times its size. It is made only for rows that are shown, and once for neighbours
  // that share it, as the requests of an event do.
  let last: { text: string; parsed: ItemRow['metadata'] } | undefined;
  return rows.map((row) => ({
    ...row,
    get metadata() {
      if (last?.text !== row.metadata) last = { text: row.metadata, parsed: withParsedMetadata(row).metadata };
      return last.parsed;
    },
  }));
}

const FINISHED_BEFORE = prepared(
  'finished-before',
  `
  SELECT FROM unnest($3::text[]) AS wanted, LATERAL (
    SELECT FROM outcome WHERE status_key = list_key($1, $2, wanted) AND created_at < $4 AND finished_at < $4
    ORDER BY created_at LIMIT 1
  ) AS oldest LIMIT 1`,
);

export async function hasFinishedBefore(db: Database, projectId: string, kind: Kind, cutoff: Date): Promise<boolean> {
  const { rows } = await db.pipeline<{ rows: unknown[] }>({
    plan: [WITH_KEPT_PLAN],
    rows: [FINISHED_BEFORE, [projectId, ID_PREFIX[kind], statusValues(FINISHED), cutoff]],
  });
  return rows.length > 0;
}
