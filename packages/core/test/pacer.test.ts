import { Pacer } from '@sendwell/core/pacer';

test("a project's pieces take a turn each, and another's does not wait behind them", async () => {
  const [pacer, order] = [new Pacer(), []];
  await Promise.all(['a1', 'a2', 'a3', 'b1'].map((name) => pacer.turn(name[0]).then(() => order.push(name))));
  expect(order).toEqual(['a1', 'b1', 'a2', 'a3']);
});
