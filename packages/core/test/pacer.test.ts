import { Pacer } from '@sendwell/core/pacer';

test("a project's pieces take a turn each, and another's does not wait behind them", async () => {
  const [pacer, order] = [new Pacer(), []];
  await Promise.all(['a1', 'a2', 'a3', 'b1'].map((name) => pacer.turn(name[0]).then(() => order.push(name))));
  expect(order).toEqual(['a1', 'b1', 'a2', 'a3']);
});

test('a turn holds as many pieces as the pacer allows', async () => {
  const [pacer, turns] = [new Pacer(2), [[]]];
  const pieces = Promise.all([1, 2, 3, 4, 5].map((piece) => pacer.turn().then(() => turns.at(-1).push(piece))));
  const tick = () => turns.flat().length < 5 && turns.push([]) && setImmediate(tick);
  setImmediate(tick);
  await pieces;
  expect(turns.filter((turn) => turn.length > 0)).toEqual([[1, 2], [3, 4], [5]]);
});
