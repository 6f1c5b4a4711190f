import { FairTurns } from '@sendwell/runtime/fair-turns';

test("a project's pieces take a turn each, and another's does not wait behind them", async () => {
  const [fair, order] = [new FairTurns(), []];
  await Promise.all(['a1', 'a2', 'a3', 'b1'].map((name) => fair.wait(name[0]).then(() => order.push(name))));
  expect(order).toEqual(['a1', 'b1', 'a2', 'a3']);
});

test('a turn holds as many pieces as allowed', async () => {
  const [fair, turns] = [new FairTurns(2), [[]]];
  const pieces = Promise.all([1, 2, 3, 4, 5].map((piece) => fair.wait().then(() => turns.at(-1).push(piece))));
  const tick = () => turns.flat().length < 5 && turns.push([]) && setImmediate(tick);
  setImmediate(tick);
  await pieces;
  expect(turns.filter((turn) => turn.length > 0)).toEqual([[1, 2], [3, 4], [5]]);
});
