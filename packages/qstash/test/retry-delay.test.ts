import { runInThisContext } from 'node:vm';
import fc from 'fast-check';
import {
  formulaProblem,
  MAX_FORMULA_DEPTH,
  MAX_FORMULA_LENGTH,
  MAX_RETRY_DELAY_MS,
  parseFormula,
  retryDelayMs,
} from '../src/protocol/retry-delay.ts';

const fuzzing = { seed: 9, numRuns: 2000 };

test('the default delay is e^(2.5n) seconds, and at most a day', () => {
  const seconds = [0, 1, 2, 3, 4, 400].map((n) => Math.floor(retryDelayMs(undefined, n) / 1000));
  expect(seconds).toEqual([12, 148, 1808, 22026, 86400, 86400]);
});

test.each([
  ['1000', 5, 1000],
  ['1000 * (1 + retried)', 2, 3000],
  ['pow(2, retried) * 1000', 3, 8000],
  ['MAX(10, Pow(2, RETRIED))', 1, 10],
  ['min(5, 4, 3) + 2 * 3 - 8 / 4 % 3', 0, 7],
  ['100 - 10 - 1', 0, 89],
  ['sqrt(16) + abs(-2) + exp(0) + floor(1.9) + ceil(.1) + round(2.5)', 0, 12],
  ['1.5e3', 0, 1500],
  ['-5', 0, 0],
  ['1 / retried', 0, MAX_RETRY_DELAY_MS],
])('%s with retried = %d waits %d ms', (formula, retried, delay) => {
  expect(retryDelayMs(formula, retried)).toBe(delay);
});

test.each([
  ['', 'ends where it needs a number'],
  ['1 +', 'ends where it needs a number'],
  ['(1', 'ends where it needs ")"'],
  ['1 2', 'has "2" where it needs an operator'],
  ['2 ** retried', 'has "*"'],
  ['constructor(1)', 'has "constructor"'],
  ['process.exit(1)', 'has "process"'],
  ['pow(2)', 'gives pow 1 arguments, but it takes 2'],
  ['sqrt(1 - retried)', 'gives no number when retried is 2'],
])('%j is refused', (formula, problem) => {
  expect(formulaProblem(formula, 3)).toContain(problem);
});

test('length and depth are bounded exactly', () => {
  expect(formulaProblem('1'.padEnd(MAX_FORMULA_LENGTH), 1)).toBeUndefined();
  expect(formulaProblem('1'.padEnd(MAX_FORMULA_LENGTH + 1), 1)).toContain('longer than');
  for (const [open, close] of [
    ['(', ')'],
    ['abs(', ')'],
    ['-', ''],
  ]) {
    const nested = (depth) => `${open.repeat(depth)}1${close.repeat(depth)}`;
    expect(formulaProblem(nested(MAX_FORMULA_DEPTH), 1)).toBeUndefined();
    expect(formulaProblem(nested(MAX_FORMULA_DEPTH + 1), 1)).toContain('nests more than');
  }
});

test('any text is either refused or gives a whole delay within a day', () => {
  const token = fc.constantFrom(...'( ) , + - * / % 0 2 1e999 . retried pow( min( sqrt('.split(' '));
  const soup = fc.array(token, { maxLength: 9 }).map((tokens) => tokens.join(''));
  let accepted = 0;
  fc.assert(
    fc.property(fc.oneof(soup, fc.string({ unit: 'binary' })), fc.nat(48), (text, retried) => {
      if (formulaProblem(text, 49) !== undefined) return true;
      accepted++;
      const delay = retryDelayMs(text, retried);
      return Number.isInteger(delay) && delay >= 0 && delay <= MAX_RETRY_DELAY_MS;
    }),
    fuzzing,
  );
  expect(accepted).toBeGreaterThan(20);
});

test('a generated formula means what JavaScript makes of it', () => {
  const { formula } = fc.letrec((tie) => ({
    formula: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('retried', '0', '3', '2.5', '1000'),
      fc.tuple(tie('formula'), fc.constantFrom(...'+-*/%'), tie('formula')).map((parts) => parts.join(' ')),
      fc
        .tuple(fc.constantFrom('', '-', 'sqrt', 'abs', 'exp', 'floor', 'ceil'), tie('formula'))
        .map(([name, inner]) => `${name}(${inner})`),
      fc
        .tuple(fc.constantFrom('pow', 'min', 'max'), tie('formula'), tie('formula'))
        .map(([name, left, right]) => `${name}(${left}, ${right})`),
    ),
  }));
  fc.assert(
    fc.property(formula, fc.nat(48), (text, retried) => {
      const script = text.replace(/[a-z]+\(/g, 'Math.$&');
      expect(parseFormula(text)(retried)).toBe(runInThisContext(`(retried) => ${script}`)(retried));
    }),
    { ...fuzzing, numRuns: 500 },
  );
});
