// Turns a YAML or JSON file into JSON text, in which numbers keep their digits and maps their order.
import {
  CORE_SCHEMA,
  defineMappingTag,
  defineScalarTag,
  FAILSAFE_SCHEMA,
  load,
  mergeTag,
  YAMLException,
} from 'js-yaml';
import { CommandError } from '../failure.ts';
import { MAX_INPUT_BYTES } from '../input.ts';
import { lineFinder } from './lines.ts';
import { fillVariables, hasVariable, markVariables } from './variables.ts';

/** A value without quotes. Its field decides whether it is text, so `tenant: 007` is not read as the number 7. */
class Bare {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

const keyText = (key: unknown) => (key instanceof Bare ? key.text : key);

const SCHEMA = FAILSAFE_SCHEMA.withTags(
  mergeTag,
  defineScalarTag('!bare', { implicit: true, resolve: (text) => new Bare(text), identify: () => false }),
  defineMappingTag<Map<unknown, unknown>>('tag:yaml.org,2002:map', {
    create: () => new Map(),
    addPair: (map, key, value) =>
      typeof keyText(key) === 'string' ? (map.set(keyText(key), value), '') : 'A key must be text',
    has: (map, key) => map.has(keyText(key)),
    keys: (map) => map.keys(),
    get: (map, key) => map.get(key),
    identify: () => false,
  }),
);

/** Paths within an entry: those that hold any JSON, and those that hold a number or a boolean. All else is text. */
export const ANY_JSON = /^(request\.)?(body|metadata|example)(\.|$)|^job\.request\./;
export const NOT_TEXT =
  /^(request\.)?(parallelism|ordered|rate\.\w+|max_attempts|retry|timeout_seconds|backoff\.\w+|keep_response|priority|expires_after|timing\.every_seconds)$/;

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const YAML_FRACTION = /^-?((0|[1-9]\d*)\.|\.\d+)([eE][+-]?\d+)?$/;
const MAX_DEPTH = 100;
const MAX_PROBLEMS = 100;
const MAX_MERGED_KEYS = 1_000_000;

export type Problem = [path: string, problem: string];

export class ConfigFile {
  readonly json: string;
  /** The paths of the values that hold a variable. */
  readonly filled: string[] = [];
  readonly #name: string;
  readonly #text: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #problems: Problem[] = [];
  #size = 0;

  constructor(name: string, text: string, env: NodeJS.ProcessEnv) {
    this.#name = name;
    this.#text = markVariables(text);
    this.#env = env;
    const root = this.#parse();
    if (!(root instanceof Map))
      throw new CommandError(`${name} must hold a map with queues, schedules, endpoints, sources or event_types`);
    this.json = this.#toJson(root, []);
    if (this.#problems.length > 0) throw this.errorFor(this.#problems);
  }

  /** An error that gives the first problems, each with its line. */
  errorFor(problems: Problem[]): CommandError {
    const lineOf = lineFinder(this.#text, (key) => fillVariables(key, this.#env, () => {}));
    const placed = problems
      .slice(0, MAX_PROBLEMS)
      .map(([path, problem]) => ({ line: lineOf(path), text: `${path}: ${problem}` }));
    placed.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
    return new CommandError(placed.map(({ line, text }) => `${this.#name}${line ? `, line ${line}` : ''}: ${text}`));
  }

  #parse(): unknown {
    try {
      return load(this.#text, { schema: SCHEMA, maxTotalMergeKeys: MAX_MERGED_KEYS });
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      // Its message quotes the lines around the place, which may hold a secret.
      const line = error.mark ? `, line ${error.mark.line + 1}` : '';
      throw new CommandError(`${this.#name}${line}: Not valid YAML or JSON: ${error.reason}`);
    }
  }

  /** An alias is written out at each use, so a small file could otherwise grow without bound. */
  #counted(json: string): string {
    if ((this.#size += json.length + 1) <= MAX_INPUT_BYTES) return json;
    throw new CommandError(`${this.#name} is larger than 16 MiB with its aliases and variables written out`);
  }

  #toJson(value: unknown, path: string[]): string {
    if (path.length > MAX_DEPTH)
      throw this.errorFor([[path.slice(0, 3).join('.'), `May nest at most ${MAX_DEPTH} deep`]]);
    if (Array.isArray(value))
      return `${this.#counted('[')}${value.map((item, index) => this.#toJson(item, [...path, String(index)])).join()}]`;
    if (!(value instanceof Map)) return this.#counted(this.#scalar(value, path));
    const keys = new Set<string>();
    const members = [...(value as Map<string, unknown>)].map(([given, member]) => {
      const key = fillVariables(given, this.#env, (problem) => this.#problems.push([path.join('.'), problem]));
      if (keys.has(key)) this.#problems.push([[...path, key].join('.'), 'Given twice']);
      keys.add(key);
      return `${this.#counted(JSON.stringify(key))}:${this.#toJson(member, [...path, key])}`;
    });
    return `${this.#counted('{')}${members.join()}}`;
  }

  #scalar(value: unknown, path: string[]): string {
    const refuse = (problem: string) => void this.#problems.push([path.join('.'), problem]);
    const given = value instanceof Bare ? value.text : typeof value === 'string' ? value : '<<';
    const isFilled = hasVariable(given);
    if (isFilled) this.filled.push(path.join('.'));
    else if (value instanceof Bare && /^(|~|null|Null|NULL)$/.test(given)) return 'null';
    const text = isFilled ? fillVariables(given, this.#env, refuse) : given;
    const field = path.slice(2).join('.');
    // Text that is pasted from a web page may have one, and YAML then sees no key.
    if (value instanceof Bare && given.includes(':\u00a0'))
      refuse('A no-break space follows a colon. Type a plain space');
    if (!NOT_TEXT.test(field) && !(value instanceof Bare && ANY_JSON.test(field))) return JSON.stringify(text);
    if (JSON_NUMBER.test(text)) return text;
    const resolved = CORE_SCHEMA.resolveImplicitScalarTag(text).value;
    if (typeof resolved === 'number' && YAML_FRACTION.test(text)) return String(resolved);
    // Such as a postal code or a phone number.
    if (typeof resolved === 'number')
      refuse('This may be a number or text. Put it in quotes, or write the number as JSON does');
    return JSON.stringify(typeof resolved === 'boolean' ? resolved : text);
  }
}
