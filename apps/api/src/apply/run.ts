// The whole configuration is checked first, with no lock. It is then written in short transactions, because one long one
// would hold up the project's schedules and limited queues. Each leaves its entries matching, so a repeat goes on from there.
import { ApiError, PartlyDone } from '@sendwell/core/errors';
import { ProblemList } from '@sendwell/core/problems';
import { emptyListAsObject } from '@sendwell/core/validate';
import type { Applying, Entries, Section, Steps } from '@sendwell/http/apply/section';
import type { Caller } from '@sendwell/http/auth/caller';
import type { ApiContext } from '@sendwell/http/context';
import { type Change, changeOf } from './changes.ts';

/** What is stored may be large, so little of it is in memory at once. Other calls are served between the parts. */
export const ENTRIES_PER_PART = 100;

export type Config = Record<string, Record<string, unknown> | null | undefined>;

interface Plan {
  section: Section;
  steps: Steps<unknown>;
  /** By key, as they were given. */
  declared: Map<string, unknown>;
  differing: Entries<unknown>;
  removed: Set<string>;
}

export class ApplyRun {
  readonly changes: Change[] = [];
  unchanged = 0;
  readonly #context: ApiContext;
  readonly #caller: Caller;
  readonly #problems = new ProblemList();
  readonly #plans = new Map<string, Plan>();

  /** A section may name things of the sections before it. */
  constructor(context: ApiContext, caller: Caller, sections: Section[], config: Config) {
    this.#context = context;
    this.#caller = caller;
    const endpoints: Applying['endpoints'] = new Map();
    for (const section of sections) {
      const steps = section.steps(this.#applying(section.name, endpoints));
      const declared = this.#readKeys(section, config[section.name] ?? {});
      this.#plans.set(section.name, { section, steps, declared, differing: [], removed: new Set() });
    }
  }

  /** Finds the changes, or throws one 422 with all that is wrong. */
  async check(prune: boolean): Promise<void> {
    const plans = [...this.#plans.values()];
    for (const plan of prune ? plans : [])
      plan.removed = new Set((await plan.steps.created()).filter((key) => !plan.declared.has(key)));
    for (const plan of plans) await this.#compare(plan);
    for (const { section, steps, removed } of plans.toReversed()) {
      await this.#inParts([...removed], async (keys) => steps.checkRemoval?.(keys));
      for (const key of removed) this.changes.push({ section: section.name, key, action: 'delete', fields: [] });
    }
    this.#problems.throwIfAny();
  }

  /** Removals come last, so that what replaces a thing is there before it goes. */
  async write(): Promise<void> {
    const plans = [...this.#plans.values()];
    let count = 0;
    const counting =
      <Item>(step: (part: Item[]) => Promise<void>) =>
      (part: Item[]) =>
        step(part).then(() => void (count += part.length));
    try {
      for (const { steps, differing } of plans)
        await this.#inParts(
          differing,
          counting((part) => steps.write(part)),
        );
      for (const { steps, removed } of plans.toReversed())
        await this.#inParts(
          [...removed],
          counting((part) => steps.remove(part)),
        );
    } catch (error) {
      throw error instanceof ApiError && count > 0 ? new PartlyDone(error, count, 'changes') : error;
    }
  }

  #readKeys({ name, key: schema }: Section, entries: Record<string, unknown>): Map<string, unknown> {
    const declared = new Map<string, unknown>();
    for (const [given, entry] of Object.entries(entries)) {
      const path = `config.${name}.${given}`;
      const key = this.#problems.check(schema, given, path);
      if (key === undefined) continue;
      if (declared.has(key)) this.#problems.add(path, `This is the same key as ${key}`);
      declared.set(key, entry);
    }
    return declared;
  }

  async #compare({ section, steps, declared, differing }: Plan): Promise<void> {
    let added = 0;
    await this.#inParts([...declared], async (part) => {
      const entries = new Map<string, unknown>();
      for (const [key, given] of part) {
        const entry = this.#problems.check(
          section.entry,
          emptyListAsObject(given ?? {}),
          `config.${section.name}.${key}`,
        );
        if (entry) entries.set(key, entry);
      }
      for (const comparison of await steps.compare([...entries])) {
        const change = changeOf(section, comparison);
        if (!comparison.before) added++;
        if (change) {
          this.changes.push(change);
          differing.push([change.key, entries.get(change.key)]);
        } else this.unchanged++;
      }
    });
    await steps.checkAdded?.(added);
  }

  async #inParts<Item>(items: Item[], step: (part: Item[]) => Promise<void>): Promise<void> {
    const holder = { project_id: this.#caller.project.id };
    for (let start = 0; start < items.length; start += ENTRIES_PER_PART)
      await this.#context.bulkTurns.run(holder, () => step(items.slice(start, start + ENTRIES_PER_PART)));
  }

  #applying(name: string, endpoints: Applying['endpoints']): Applying {
    const problems = this.#problems;
    return {
      context: this.#context,
      caller: this.#caller,
      endpoints,
      fateOf: (section, key) => {
        const plan = this.#plans.get(section);
        return plan?.declared.has(key) ? 'declared' : plan?.removed.has(key) ? 'removed' : undefined;
      },
      async each(entries, read) {
        const results = [];
        for (const [key, entry] of entries) {
          try {
            results.push(await read(key, entry));
          } catch (error) {
            problems.addError(error, `config.${name}.${key}`);
          }
        }
        return results.filter((result) => result !== undefined);
      },
      refuse: (key, problem, field) => problems.add(`config.${name}.${key}${field ? `.${field}` : ''}`, problem),
      throwIfRefused: () => problems.throwIfAny(),
    };
  }
}
