import { Batcher } from '@sendwell/runtime/batcher';

test('a batcher joins waiting calls, and fails only the call at fault', async () => {
  const batches = [];
  const batcher = new Batcher({
    weigh: () => 0.25,
    blamesItems: () => true,
    async flush(items) {
      if (items.includes(2)) throw new Error('bad');
      batches.push(items);
      return items.map(String);
    },
  });
  const results = await Promise.allSettled([0, 1, 2, 3, 4, 5].map((item) => batcher.add(item)));
  expect(results.map((result) => result.value)).toEqual(['0', '1', undefined, '3', '4', '5']);
  expect(batches).toEqual([[0, 1], [3], [4, 5]]);
});

test("one owner's items do not wait behind all of another's", async () => {
  const batches = [];
  const batcher = new Batcher({
    weigh: () => 0.5,
    ownerOf: (item) => item[0],
    flush: async (items) => (batches.push(items.join()), items),
  });
  await Promise.all(['a1', 'a2', 'a3', 'a4', 'b1'].map((item) => batcher.add(item)));
  expect(batches).toEqual(['a1,b1', 'a2,a3', 'a4']);
});
