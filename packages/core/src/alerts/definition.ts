import type { z } from 'zod';
import type { EndpointLabel } from '../requests/directory.ts';

/** Makes a value safe in a chat tool's text. Every value that a user, a tenant or a receiver chose goes through it. */
export type Quote = (value: string) => string;

/** The facts of one cause, how many incidents they stand for, and the endpoint behind their origin. */
export type Subject<Facts = object> = Facts & { count: number; endpoint?: EndpointLabel };

/** What one type of alert holds, and how it is put into words. */
export interface AlertDefinition<Facts extends z.ZodObject = z.ZodObject> {
  facts: Facts;
  /** The destination that it is about. */
  origin?(facts: z.output<Facts>): string;
  /** What it is about, in place of that destination's origin. */
  name?(facts: z.output<Facts>, quote: Quote): string;
  sentence(subject: Subject<z.output<Facts>>, name: string, quote: Quote): string;
  /** Follows the number of causes in a summary. A type whose incidents all have one cause needs none. */
  summary?: string;
}

/** By type. */
export type AlertDefinitions = Record<string, AlertDefinition>;

export const defineAlert = <Facts extends z.ZodObject>(definition: AlertDefinition<Facts>) => definition;
