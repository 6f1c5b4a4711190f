import type { CallOptions, Transport } from './transport.ts';
import type { Page, Paging } from './types/common.ts';

const LARGEST_PAGE = 200;

/** Await it for one page, or use `for await` for every item of every page. Nothing is fetched until then. */
export interface List<Item, Result = Page<Item>> extends PromiseLike<Result>, AsyncIterable<Item> {}

export const asText = (value: unknown): string => (value instanceof Date ? value.toISOString() : String(value));

/** Filters as the API spells them, where `metadata: {a: 1}` is `metadata.a`. */
export function filterEntries({ metadata, ...filters }: { metadata?: object | undefined }): [string, unknown][] {
  const nested = Object.entries(metadata ?? {}).map(([key, value]): [string, unknown] => [`metadata.${key}`, value]);
  return [...Object.entries(filters), ...nested];
}

function queryOf(filter: object): string {
  const given = filterEntries(filter).filter(([, value]) => value != null);
  const query = String(new URLSearchParams(given.map(([name, value]): [string, string] => [name, asText(value)])));
  return query && `?${query}`;
}

export function listOf<Item, Result extends Page<Item> = Page<Item>>(
  transport: Transport,
  path: string,
  filter: Paging = {},
  options?: CallOptions,
): List<Item, Result> {
  const page = async (paging: Paging) =>
    transport.call<Result>(
      { method: 'GET', path: path + queryOf({ ...filter, ...paging }), repeat: 'harmless' },
      options,
    );
  let first: Promise<Result> | undefined;
  return {
    // oxlint-disable-next-line unicorn/no-thenable -- being awaitable is its purpose
    then: (onPage, onError) => (first ??= page({})).then(onPage, onError),
    async *[Symbol.asyncIterator]() {
      let { cursor } = filter;
      do {
        const { items, next_cursor } = await page({ limit: filter.limit ?? LARGEST_PAGE, cursor });
        yield* items;
        cursor = next_cursor;
      } while (cursor);
    },
  };
}
