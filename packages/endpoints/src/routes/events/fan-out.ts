import { MIB } from '@sendwell/core/bytes';
import { invalid } from '@sendwell/core/errors';
import { stringifyJson } from '@sendwell/core/json';
import { matchesType } from '@sendwell/core/requests/names';
import { readReserved, type Reserve } from '@sendwell/http/reserve';
import { namedBatchers } from '@sendwell/runtime/batcher';
import type { Sql } from '@sendwell/store/db/sql';
import type { EventInput } from '../../rules/events/schemas.ts';
import { findSubscribers, type Subscriber } from '../../store/endpoints/targets.ts';

/** These bound one commit. Each request holds a copy of its endpoint's URL and of its event's metadata. */
const MAX_REQUESTS_PER_CALL = 100_000;
const MAX_COPIED_BYTES = 64 * MIB;
const TOO_MUCH = 'One call may make at most 100,000 requests, with 64 MiB of URLs and metadata: send fewer events';

/** What to reserve for an endpoint's row, or for a request, without its texts. */
const ROW_BYTES = 128;
const TENANTS_PER_READ = 100;

type Addressed = Pick<EventInput, 'type' | 'tenant' | 'metadata'>;

const tenantOf = (input: Addressed) => input.tenant ?? '';

const bytesOf = ({ url, event_types }: Subscriber) =>
  event_types.reduce((sum, type) => sum + type.length, ROW_BYTES + url.length);

/** Finds the endpoints that events go to, and reserves the memory for their requests. */
export class FanOut {
  /** A project's calls share one read at a time, so a burst of events takes one connection and one copy of the rows. */
  readonly #read: (projectId: string, tenants: string[]) => Promise<Map<string, Subscriber[]>>;

  /** With another `find`, an event's `tenant` is whatever that looks for, such as a source. */
  constructor(sql: Sql, find = findSubscribers) {
    this.#read = namedBatchers((projectId) => ({
      weigh: (tenants) => tenants.length / TENANTS_PER_READ,
      async flush(parts) {
        const subscribers = await find(sql, projectId, parts.flat());
        return parts.map(() => subscribers);
      },
    }));
  }

  /** `field` is blamed if there would be too many requests. */
  async match(projectId: string, inputs: Addressed[], reserve: Reserve, field: string) {
    const matches = new Map<Addressed, Subscriber[]>();
    const tenants = [...new Set(inputs.map(tenantOf))];
    let before = { requests: 0, copiedBytes: 0 };

    const readPart = async (part: string[]) => {
      const subscribers = await this.#read(projectId, part);
      const found = new Map<Addressed, Subscriber[]>();
      const endpoints = new Set<Subscriber>();
      let { requests, copiedBytes } = before;
      for (const input of inputs.filter((each) => part.includes(tenantOf(each)))) {
        const own = subscribers.get(tenantOf(input))!.filter(({ event_types }) => matchesType(event_types, input.type));
        const metadataBytes = input.metadata ? stringifyJson(input.metadata).length : 0;
        for (const endpoint of own) {
          endpoints.add(endpoint);
          copiedBytes += endpoint.url.length + metadataBytes;
        }
        requests += own.length;
        if (requests > MAX_REQUESTS_PER_CALL || copiedBytes > MAX_COPIED_BYTES) throw invalid({ [field]: [TOO_MUCH] });
        found.set(input, own);
      }
      let bytes = (requests - before.requests) * ROW_BYTES + copiedBytes - before.copiedBytes;
      for (const endpoint of endpoints) bytes += bytesOf(endpoint);
      return { found, bytes, totals: { requests, copiedBytes } };
    };

    for (let start = 0; start < tenants.length; start += TENANTS_PER_READ) {
      const read = () => readPart(tenants.slice(start, start + TENANTS_PER_READ));
      const { found, totals } = await readReserved(reserve, read, ({ bytes }) => bytes);
      for (const [input, endpoints] of found) matches.set(input, endpoints);
      before = totals;
    }
    return matches;
  }
}
