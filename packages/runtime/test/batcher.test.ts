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
