import type { EndpointTarget } from '@sendwell/core/requests/directory';
import type { z } from 'zod';
import type { Caller } from '../auth/caller.ts';
import type { ApiContext } from '../context.ts';

/** Some of a section's entries, each with its key. */
export type Entries<Entry> = [key: string, entry: Entry][];

/** A thing's settings, under the names that the API's input has for them. */
export type Fields = Record<string, unknown>;

export interface Comparison {
  key: string;
  /** Undefined if it does not exist yet. */
  before: Fields | undefined;
  after: Fields;
}

/** What a section is told of the call, and how it reports on its entries. */
export interface Applying {
  context: ApiContext;
  caller: Caller;
  /** What the call does to a thing of any section. */
  fateOf(this: void, section: string, key: string): 'declared' | 'removed' | undefined;
  /** The declared endpoints as they will be, by key. It is filled before the sections that name endpoints are checked. */
  endpoints: Map<string, EndpointTarget>;
  /** Maps the entries, and leaves out those for which `read` throws a 422 or gives nothing. */
  each<Entry, Result>(
    this: void,
    entries: Entries<Entry>,
    read: (key: string, entry: Entry) => Result | undefined | Promise<Result | undefined>,
  ): Promise<Result[]>;
  refuse(this: void, key: string, problem: string, field?: string): void;
  /** A write calls it before its first statement, since what is stored may have changed since the check. */
  throwIfRefused(this: void): void;
}

/** Each method but `created` is given a few entries at a time. Nothing is written until all have been checked. */
export interface Steps<Entry> {
  /** Checks entries, and changes nothing. */
  compare(entries: Entries<Entry>): Promise<Comparison[]>;
  /** Checks what depends on all entries, once it is known how many are new. */
  checkAdded?(count: number): Promise<void>;
  /** Makes these match, all or none. */
  write(entries: Entries<Entry>): Promise<void>;
  /** The keys of all that `apply` has created. */
  created(): Promise<string[]>;
  checkRemoval?(keys: string[]): Promise<void>;
  remove(keys: string[]): Promise<void>;
}

/** One kind of thing that a configuration can declare. */
export interface Section<Entry = unknown> {
  name: string;
  key: z.ZodType<string>;
  entry: z.ZodType<Entry>;
  /** The fields whose values a difference does not show. */
  secretFields?: string[];
  steps(applying: Applying): Steps<Entry>;
}

export const section = <Entry>(definition: Section<Entry>) => definition as Section;

export const keysOf = (entries: Entries<unknown>) => entries.map(([key]) => key);
