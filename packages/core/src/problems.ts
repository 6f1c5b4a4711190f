// Ways to gather the problems of one input, so that a single 422 lists them all.
import type { z } from 'zod';
import { invalid, ApiError, type Problems } from './errors.ts';
import { validate } from './validate.ts';

export type ReportProblem = (field: string, problem: string) => void;

/** Runs `read`, and throws one 422 with all that it reported. */
export function collecting<Result>(read: (report: ReportProblem) => Result): Result {
  let problems: Problems | undefined;
  const result = read((field, problem) => ((problems ??= {})[field] ??= []).push(problem));
  if (problems) throw invalid(problems);
  return result;
}

const MAX_PROBLEMS = 1000;
const MAX_TEXT = 300;

const shorten = (text: string) => (text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);

/** For documents whose paths and size the caller chooses. Unlike `collecting`, it bounds the number and length of problems. */
export class ProblemList {
  readonly #messages = new Map<string, Set<string>>();
  #count = 0;

  add(path: string, message: string): undefined {
    const key = shorten(path);
    this.#messages.set(key, (this.#messages.get(key) ?? new Set<string>()).add(shorten(message)));
    if (++this.#count === MAX_PROBLEMS) this.throwIfAny();
  }

  /** The parsed value, or undefined once its problems are noted. */
  check<Schema extends z.ZodType>(schema: Schema, value: unknown, under?: string): z.output<Schema> | undefined {
    try {
      return validate(schema, value, under ?? 'json');
    } catch (error) {
      return this.addError(error, under);
    }
  }

  /** Notes the problems of a 422 under a path. Any other error is thrown on, and an API error then names that path. */
  addError(error: unknown, under?: string): undefined {
    if (!(error instanceof ApiError)) throw error;
    if (error.code !== 'validation_error') throw new ApiError(error.code, `${under}: ${error.message}`, error.details);
    for (const [path, messages] of Object.entries(error.details as Problems)) {
      for (const message of messages) this.add(under && path !== under ? `${under}.${path}` : path, message);
    }
  }

  throwIfAny(): void {
    if (this.#count === 0) return;
    throw invalid(Object.fromEntries([...this.#messages].map(([path, messages]) => [path, [...messages]])));
  }
}
