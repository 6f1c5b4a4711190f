import { rootJob, testCatalogue } from './jobs.ts';

/** JSON text that no JavaScript value would give. */
const verbatim = (text) => `<<${text}>>`;
export const toJson = (value) => JSON.stringify(value)?.replace(/"<<([^"]*)>>"/g, '$1');

const TEXTS = [
  [
    '',
    ' ',
    '\0',
    'a\0b',
    '\ud800',
    '\ufeffa',
    'a\r\nb',
    'é😀',
    '%',
    '%00',
    '%ff',
    '\\',
    `'"`,
    '..',
    '*',
    '$1',
    '{x}',
    'a:b',
    'a/b',
  ],
  ['__proto__', 'constructor', 'null', 'NaN', '-1', '0', '1.5', '1e400', '2147483648', '9'.repeat(19), '9'.repeat(400)],
  ['9999999d', '0.0001ms', '0000-00-00T00:00:00Z', '0002-01-01T00:00:00+23:59', '9999-12-31T23:59:59.999999999-23:59'],
  [
    '1969-12-31T23:59:59Z',
    '0 0 31 2 *',
    '*/0 * * * *',
    'CRON_TZ=x * * * * *',
    'http://',
    'http://127.0.0.1:99999',
    'http://127.0.0.1/\0\ud800',
  ],
  [
    'req_',
    `req_${'z'.repeat(24)}`,
    'parallelism=99999999999, rate=0',
    'x'.repeat(513),
    '😀'.repeat(128),
    'x'.repeat(9000),
  ],
].flat();

const ODDITIES = [
  [null, true, [], {}, [null], [[]], 0, -1, 0.5, 1e-9, 2 ** 31, 2 ** 53, 1e308],
  [
    '-0',
    '1e999',
    '1e-999999',
    '1e999999',
    '9007199254740993',
    '1.0',
    '['.repeat(95) + ']'.repeat(95),
    '['.repeat(5000),
  ].map(verbatim),
  [
    { '\0': 1 },
    { a: '\0' },
    { a: '\ud800' },
    { a: verbatim('1e999999') },
    { toString: 1 },
    JSON.parse('{"__proto__":{"a":1}}'),
  ],
].flat();

/** Makes input for a JSON schema: first such as a user would send, and then with one part of it spoiled. */
export class InputMaker {
  /** What answers have shown, newest first: ids by their prefix, and cursors. */
  seen = new Map();

  constructor(random, url) {
    this.random = random;
    const soon = new Date(Date.now() + 3_600_000).toISOString();
    const { openapi, triggers, settings } = testCatalogue(url);
    // By field name, for what a schema cannot say.
    this.hints = [
      [/url$|^destination$|callback$/, () => url],
      [/^openapi$/, () => openapi],
      [/^triggers$/, () => triggers],
      [/^settings$/, () => settings],
      [/^(operation_id|enqueued_by_operation_id)$/, (name) => rootJob()[name]],
      [/^(expression|upstash-cron)$/, () => this.pick(['*/5 * * * *', '@daily'])],
      [/^timezone$/, () => 'Europe/Berlin'],
      [/_(at|after|before)$|^after$|-at$/, () => soon],
      [/delay$|timeout$|period$/, () => this.pick(['1s', '10m'])],
      [/^upstash-flow-control-value$/, () => 'parallelism=2, rate=5, period=1m'],
      [/method$/, () => 'POST'],
      [/^(messageIds?|dlqIds)$/, () => this.known('msg')],
      [/^parent_job_id$/, () => this.known('job')],
      [/^schedule_id$/, () => this.known('sch')],
      [/^endpoint(_id)?$/, () => this.known('ep')],
      [/^source(_id)?$/, () => this.known('src')],
      [/^frame_origins$/, () => [new URL(url).origin]],
      [/^cursor$/, () => this.known('cursor')],
      [/^(nightly|name|queueName)$|-key$/, () => this.pick(['nightly', '1'])],
    ];
  }

  pick = (items) => items[this.random.below(items.length)];
  oneIn = (count) => this.random.below(count) === 0;
  known = (kind) => this.pick(this.seen.get(kind) ?? ['none']);

  learn(text) {
    for (const [, cursor, id, prefix] of text.matchAll(/cursor":"([^"]+)"|"(([a-z]+)_[0-9a-z]{24})"/g)) {
      const kind = prefix ?? 'cursor';
      this.seen.set(kind, [...new Set([id ?? cursor, ...(this.seen.get(kind) ?? [])])].slice(0, 12));
    }
  }

  plausible(schema, name = '') {
    const hint = this.hints.find(([pattern]) => pattern.test(name));
    if (hint) return hint[1](name);
    const variants = (schema.anyOf ?? schema.oneOf)?.filter((variant) => variant.type !== 'null');
    if (variants) return this.plausible(this.pick(variants), name);
    if (schema.enum || 'const' in schema) return this.pick(schema.enum ?? [schema.const]);
    const type = [schema.type].flat()[0];
    if (type === 'boolean') return this.oneIn(2);
    if (type === 'integer' || type === 'number')
      return this.pick([Math.max(schema.minimum ?? 1, 1), schema.maximum ?? 100]);
    if (type === 'array') return Array.from({ length: this.pick([1, 1, 2]) }, () => this.plausible(schema.items ?? {}));
    if (type === 'string') return this.pick(['1', '200']);
    if (!schema.properties) return { a: '1' };
    const rarity = this.pick([2, 4, 8]);
    // A request needs one of the two, which its schema cannot say.
    const address = schema.properties.endpoint && (this.oneIn(4) ? 'endpoint' : 'url');
    const fields = Object.entries(schema.properties).filter(
      ([key]) => schema.required?.includes(key) || key === address || this.oneIn(rarity),
    );
    return Object.fromEntries(fields.map(([key, field]) => [key, this.plausible(field, key)]));
  }

  hostile = () => this.pick(this.oneIn(3) ? ODDITIES : TEXTS);

  /** A copy with one leaf, branch or key replaced, or with one field of the schema added. */
  spoiled(value, schema = {}) {
    const keys =
      typeof value === 'object' && value ? Object.keys({ ...value, ...(this.oneIn(2) && schema.properties) }) : [];
    if (keys.length === 0 || this.oneIn(20))
      return typeof value === 'string' && this.oneIn(4) ? value + this.pick(TEXTS) : this.hostile();
    const key = this.pick(keys);
    if (Array.isArray(value)) return value.with(key, this.spoiled(value[key], schema.items));
    if (this.oneIn(15)) return { ...value, [this.pick(TEXTS)]: value[key] };
    const field = schema.properties?.[key] ?? {};
    return { ...value, [key]: this.spoiled(value[key] ?? this.plausible(field, key), field.anyOf?.[0] ?? field) };
  }
}
