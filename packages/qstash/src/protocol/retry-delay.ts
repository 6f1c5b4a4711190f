import { DAY } from '@sendwell/core/time';

export const MAX_FORMULA_LENGTH = 512;
export const MAX_FORMULA_DEPTH = 32;
export const MAX_RETRY_DELAY_MS = DAY;

/** Milliseconds to wait, given how many retries came before. */
export type Formula = (retried: number) => number;

class FormulaError extends Error {}

type Operator = (left: number, right: number) => number;

const SUMS = new Map<string, Operator>([
  ['+', (left, right) => left + right],
  ['-', (left, right) => left - right],
]);

const PRODUCTS = new Map<string, Operator>([
  ['*', (left, right) => left * right],
  ['/', (left, right) => left / right],
  ['%', (left, right) => left % right],
]);

/** A function without an arity takes one argument or more. */
const FUNCTIONS = new Map<string, { apply: (...values: number[]) => number; arity?: number }>([
  ['pow', { apply: Math.pow, arity: 2 }],
  ['sqrt', { apply: Math.sqrt, arity: 1 }],
  ['abs', { apply: Math.abs, arity: 1 }],
  ['exp', { apply: Math.exp, arity: 1 }],
  ['floor', { apply: Math.floor, arity: 1 }],
  ['ceil', { apply: Math.ceil, arity: 1 }],
  ['round', { apply: Math.round, arity: 1 }],
  ['min', { apply: Math.min }],
  ['max', { apply: Math.max }],
]);

const TOKENS = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z_]\w*|\S/g;

/** Recursive descent that builds closures. The text is never run as code. */
class Parser {
  readonly #tokens: string[];
  #position = 0;

  constructor(text: string) {
    this.#tokens = text.toLowerCase().match(TOKENS) ?? [];
  }

  whole(): Formula {
    const formula = this.#sum(0);
    if (this.#peek() !== '') throw this.#unexpected('an operator');
    return formula;
  }

  #sum(depth: number): Formula {
    return this.#chain(SUMS, () => this.#chain(PRODUCTS, () => this.#value(depth)));
  }

  #chain(operators: Map<string, Operator>, operand: () => Formula): Formula {
    let formula = operand();
    for (;;) {
      const operator = operators.get(this.#peek());
      if (!operator) return formula;
      this.#position++;
      const [left, right] = [formula, operand()];
      formula = (retried) => operator(left(retried), right(retried));
    }
  }

  #value(depth: number): Formula {
    if (depth > MAX_FORMULA_DEPTH) {
      throw new FormulaError(`nests more than ${MAX_FORMULA_DEPTH} deep`);
    }
    if (this.#take('retried')) return (retried) => retried;
    if (this.#take('+')) return this.#value(depth + 1);
    if (this.#take('-')) {
      const operand = this.#value(depth + 1);
      return (retried) => -operand(retried);
    }
    if (this.#take('(')) {
      const inner = this.#sum(depth + 1);
      this.#expect(')');
      return inner;
    }
    if (!/^\.?\d/.test(this.#peek())) return this.#call(depth + 1);
    const constant = Number(this.#tokens[this.#position++]);
    return () => constant;
  }

  #call(depth: number): Formula {
    const name = this.#peek();
    const called = FUNCTIONS.get(name);
    if (!called) {
      throw this.#unexpected(`a number, retried or one of ${[...FUNCTIONS.keys()].join(', ')}`);
    }
    this.#position++;
    this.#expect('(');
    const inputs = [this.#sum(depth)];
    while (this.#take(',')) inputs.push(this.#sum(depth));
    this.#expect(')');
    if (inputs.length !== (called.arity ?? inputs.length)) {
      throw new FormulaError(`gives ${name} ${inputs.length} arguments, but it takes ${called.arity}`);
    }
    return (retried) => called.apply(...inputs.map((input) => input(retried)));
  }

  #peek(): string {
    return this.#tokens[this.#position] ?? '';
  }

  #take(token: string): boolean {
    if (this.#peek() !== token) return false;
    this.#position++;
    return true;
  }

  #expect(token: string): void {
    if (!this.#take(token)) throw this.#unexpected(`"${token}"`);
  }

  #unexpected(wanted: string): FormulaError {
    const found = this.#peek() === '' ? 'ends' : `has "${this.#peek()}"`;
    return new FormulaError(`${found} where it needs ${wanted}`);
  }
}

export function parseFormula(text: string): Formula {
  if (text.length > MAX_FORMULA_LENGTH) {
    throw new FormulaError(`is longer than ${MAX_FORMULA_LENGTH} characters`);
  }
  return new Parser(text).whole();
}

/** Says what is wrong with a formula for any retry of the budget, so that none fails at delivery. */
export function formulaProblem(text: string, retries: number): string | undefined {
  try {
    const formula = parseFormula(text);
    for (let retried = 0; retried < retries; retried++) {
      if (Number.isNaN(formula(retried))) return `gives no number when retried is ${retried}`;
    }
    return undefined;
  } catch (error) {
    if (error instanceof FormulaError) return error.message;
    throw error;
  }
}

/** The wait after a failed attempt, from zero to a day. `retried` is 0 for the first attempt. */
export function retryDelayMs(formula: string | undefined, retried: number): number {
  const wanted = formula === undefined ? 1000 * Math.exp(2.5 * (retried + 1)) : parseFormula(formula)(retried);
  return wanted > 0 ? Math.round(Math.min(wanted, MAX_RETRY_DELAY_MS)) : 0;
}
