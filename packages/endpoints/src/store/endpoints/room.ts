import type { Sql } from '@sendwell/store/db/sql';
import {
  type EndpointSettings,
  MAX_ENDPOINTS_PER_TENANT,
  MAX_SUBSCRIBERS_WITHOUT_TENANT,
} from '../../rules/endpoints/model.ts';
import { MAX_ENDPOINTS_PER_SOURCE } from '../../rules/sources/model.ts';

/** By the field that puts an endpoint into such a group. */
const LIMITS = {
  source: [MAX_ENDPOINTS_PER_SOURCE, `A source has at most ${MAX_ENDPOINTS_PER_SOURCE} endpoints`],
  tenant: [MAX_ENDPOINTS_PER_TENANT, `A tenant has at most ${MAX_ENDPOINTS_PER_TENANT} endpoints`],
  event_types: [
    MAX_SUBSCRIBERS_WITHOUT_TENANT,
    `At most ${MAX_SUBSCRIBERS_WITHOUT_TENANT} endpoints without a tenant can receive events`,
  ],
} as const;

type Field = keyof typeof LIMITS;

/** The endpoints that one event can go to form a group. Without a source, a tenant or event types, one is in none. */
function groupOf({ source_id, tenant, event_types }: EndpointSettings): [Field, string] | undefined {
  if (source_id) return ['source', source_id];
  if (tenant) return ['tenant', tenant];
  return event_types.length > 0 ? ['event_types', ''] : undefined;
}

const COUNTS = Object.fromEntries(
  Object.entries({
    source: `source_id = given AND status <> 'deleted'`,
    tenant: `tenant = given AND status <> 'deleted'`,
    event_types: `tenant = given AND source_id IS NULL AND event_types <> '{}'`,
  }).map(([field, condition]) => [
    field,
    `SELECT given, (SELECT count(*)::int FROM endpoint WHERE project_id = $1 AND ${condition}) AS count FROM unnest($2::text[]) AS given`,
  ]),
) as Record<Field, string>;

export interface Joining {
  settings: EndpointSettings;
  before?: EndpointSettings | undefined;
}

/** Counts the places that endpoints take in their groups: the stored ones, and those that it has admitted since. */
export class Room {
  readonly #projectId: string;
  readonly #taken = new Map<string, number>();

  constructor(projectId: string) {
    this.#projectId = projectId;
  }

  /** Calls `refuse` for each that does not fit. */
  async admit<Each extends Joining>(
    sql: Sql,
    all: Each[],
    refuse: (each: Each, field: Field, problem: string) => void,
  ) {
    const joining = all.flatMap((each) => {
      const group = each.before && groupOf(each.before) ? undefined : groupOf(each.settings);
      return group ? [{ each, field: group[0], value: group[1], name: group.join(' ') }] : [];
    });
    for (const field of Object.keys(LIMITS) as Field[]) {
      const unread = joining.filter((one) => one.field === field && !this.#taken.has(one.name));
      if (unread.length === 0) continue;
      const values = [this.#projectId, [...new Set(unread.map(({ value }) => value))]];
      for (const { given, count } of await sql.query<{ given: string; count: number }>(COUNTS[field], values))
        this.#taken.set(`${field} ${given}`, count);
    }
    for (const { each, field, name } of joining) {
      const [taken, [limit, problem]] = [this.#taken.get(name)!, LIMITS[field]];
      if (taken < limit) this.#taken.set(name, taken + 1);
      else refuse(each, field, problem);
    }
  }
}
