/**
 * Gathers neighbouring items whose `sharedOf` have the same values. Postgres parses JSON field by field, so a batch
 * costs much less when what its rows share is written once. `sharedOf` must give the same keys for every item.
 */
export function chunksOf<Item, Shared extends object>(items: Item[], sharedOf: (item: Item) => Shared) {
  const chunks: { shared: Shared; items: Item[] }[] = [];
  for (const item of items) {
    const [shared, last] = [sharedOf(item), chunks.at(-1)];
    if (last && hasSameValues(last.shared, shared)) last.items.push(item);
    else chunks.push({ shared, items: [item] });
  }
  return chunks;
}

function hasSameValues<Shared extends object>(a: Shared, b: Shared): boolean {
  for (const key in a) if (a[key] !== b[key]) return false;
  return true;
}

/** A Postgres array of numbers or ids, which need no quoting. */
export const arrayText = <Item>(items: Item[], valueOf: (item: Item) => number | string) =>
  `{${items.map(valueOf).join()}}`;
