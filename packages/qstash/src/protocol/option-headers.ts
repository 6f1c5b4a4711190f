// Each Upstash-* header is honoured or refused: none is ignored, save the SDKs' telemetry.
import {
  headerBytes,
  headerProblems,
  headerValueProblem,
  isForwardable,
  spellingsOf,
} from '@sendwell/core/delivery/headers';
import { invalid } from '@sendwell/core/errors';
import type { z } from 'zod';

const SET_ON_DELIVERY = /^upstash-(signature|message-id|retried|schedule-id|topic-name)$/;

/** Hands out each option header once, so that whatever is left at the end can be refused. */
export class OptionHeaders {
  readonly #unread = new Map<string, string>();
  readonly #given: Record<string, unknown>;
  readonly #rawHeaders: string[];
  readonly #isText: boolean;

  /** `rawHeaders` comes with the headers of a call, as Node gives them. Without it they are text from a batch's JSON. */
  constructor(headers: Record<string, unknown>, rawHeaders?: string[]) {
    this.#rawHeaders = rawHeaders ?? Object.keys(headers).flatMap((name) => [name, '']);
    this.#isText = !rawHeaders;
    this.#given = headers;
    for (const given in headers) {
      const name = given.toLowerCase();
      const isOption = name.startsWith('upstash-') ? !name.startsWith('upstash-telemetry-') : name === 'content-type';
      if (!isOption) continue;
      if (this.#unread.has(name)) throw invalid({ [name]: ['Given twice, in different letter case'] });
      // `trim` would also take the byte A0, in which many UTF-8 characters end.
      const value = rawHeaders ? String(headers[given]) : String(headers[given]).trim();
      const problem = headerValueProblem(value);
      if (problem) throw invalid({ [name]: [problem] });
      this.#unread.set(name, value);
    }
  }

  /** Adds the headers of a URL group, which are text, where the call has none of that name. */
  addDefaults(defaults: Record<string, string>): void {
    for (const [name, text] of Object.entries(defaults)) {
      if (this.#unread.has(name.toLowerCase())) continue;
      this.#unread.set(name.toLowerCase(), this.#isText ? text : headerBytes(text));
      this.#rawHeaders.unshift(name, '');
    }
  }

  /** The call's headers that are no options, for `Upstash-Header-Forward`. Nothing else signs with `webhook-*` here. */
  others(): Record<string, string> {
    const isWanted = (name: string) =>
      !/^(upstash-|content-type$)/.test(name) && (isForwardable(name) || /^webhook-[a-z]+$/.test(name));
    const entries = Object.entries(this.#given).filter(
      ([name, value]) => isWanted(name.toLowerCase()) && !headerValueProblem(String(value)),
    );
    return Object.fromEntries(entries.map(([name, value]) => [name, this.bytesOf(String(value))]));
  }

  /** Looks at a header and leaves it unread. */
  peek(name: string): string | undefined {
    return this.#unread.get(name);
  }

  take<Value>(name: string, schema: z.ZodType<Value>): Value | undefined {
    const text = this.#unread.get(name);
    if (text === undefined) return undefined;
    this.#unread.delete(name);
    const result = schema.safeParse(text);
    if (!result.success) throw invalid({ [name]: result.error.issues.map((issue) => issue.message) });
    return result.data;
  }

  /** A value that was taken from here, in the form in which headers are stored and sent. */
  bytesOf(value: string): string {
    return this.#isText ? headerBytes(value) : value;
  }

  /** Takes all that begin with `prefix`, and gives them under the rest of their names as the caller spelled them. */
  takePrefixed(prefix: string): Record<string, string> {
    const entries = [...this.#unread].filter(([name]) => name.startsWith(prefix));
    if (entries.length === 0) return {};
    const spellings = spellingsOf(this.#rawHeaders);
    for (const [name] of entries) this.#unread.delete(name);
    return Object.fromEntries(
      entries.map(([name, value]) => [spellings.get(name)!.slice(prefix.length), this.bytesOf(value)]),
    );
  }

  takeForwarded(prefix: string): Record<string, string> {
    const headers = this.takePrefixed(prefix);
    for (const [name, problem] of headerProblems(headers)) {
      throw invalid({ [prefix + (name?.toLowerCase() ?? '*')]: [problem] });
    }
    for (const name of Object.keys(headers).map((each) => each.toLowerCase())) {
      if (SET_ON_DELIVERY.test(name)) throw invalid({ [prefix + name]: ['Each delivery sets it itself'] });
    }
    return headers;
  }

  refuseRest(): void {
    const names = [...this.#unread.keys()].filter((name) => name !== 'content-type');
    const workflow = names.find((name) => name.startsWith('upstash-workflow-'));
    if (workflow)
      throw invalid({ [workflow]: ['Only a publish or a batch with Upstash-Workflow-RunId belongs to a workflow'] });
    for (const name of names) {
      const parent = /^(upstash-(failure-)?callback)-/.exec(name)?.[1];
      throw invalid({ [name]: [`This option is not supported here${parent ? `, or ${parent} is missing` : ''}`] });
    }
  }
}
