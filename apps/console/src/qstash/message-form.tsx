// The server takes a message as one flat object: `destination`, `body` or `body_base64`, and each option
// under its header's name.
import type { ComponentChildren } from 'preact';
import { call } from '../app/api.ts';
import { BodyFields, Field, HeadersField, MethodSelect } from '../ui/fields.tsx';
import type { Format } from '../ui/form.ts';
import { renameProblems } from '../ui/problems.ts';

export type Flat = Record<string, string>;

/** Two text areas hold the forwarded headers, and the options that have no field of their own. */
export type MessageForm = Record<string, unknown> & { forward?: Flat | null; other?: Flat | null };

const FORWARD = 'upstash-forward-';

/** The label, the placeholder and the format of each option that has a field. */
const OPTIONS: Record<string, [string, string?, Format?]> = {
  'upstash-queue-name': ['Queue'],
  'upstash-label': ['Labels', 'billing, eu'],
  'upstash-delay': ['Delay', '90 s, 10 min or 7 d', 'duration'],
  'upstash-timeout': ['Timeout', '15 min', 'duration'],
  'upstash-retries': ['Retries', '3'],
  'upstash-retry-delay': ['Retry delay, in ms', '1000 * (1 + retried)'],
  'upstash-flow-control-key': ['Flow-control key'],
  'upstash-flow-control-value': ['Its limits', 'rate=3, period=60s'],
  'upstash-callback': ['Callback'],
  'upstash-failure-callback': ['Callback on failure'],
};

const NOT_FOR_RUNS = ['upstash-queue-name', 'upstash-callback'];

const WITH_FIELD = ['method', 'cron', 'schedule-id', 'workflow-runid'].map((name) => `upstash-${name}`);

function areaOf(name: string): 'forward' | 'other' | undefined {
  if (name.toLowerCase().startsWith(FORWARD)) return 'forward';
  return /^upstash-/i.test(name) && !(name in OPTIONS) && !WITH_FIELD.includes(name) ? 'other' : undefined;
}

const AREA_PREFIXES = { forward: FORWARD, other: '' };

const linesOf = (stored: Flat, area: 'forward' | 'other'): Flat =>
  Object.fromEntries(
    Object.entries(stored)
      .filter(([name]) => areaOf(name) === area)
      .map(([name, value]) => [name.slice(AREA_PREFIXES[area].length), value]),
  );

/** Of a text area that was changed, only the lines that differ from the stored ones are given. A removed one is null. */
function flatten({ forward, other, ...fields }: MessageForm, stored: Flat) {
  for (const [area, lines] of [
    ['forward', forward],
    ['other', other],
  ] as const) {
    if (lines === undefined) continue;
    const before = linesOf(stored, area);
    for (const name of Object.keys({ ...before, ...lines })) {
      if (lines?.[name] !== before[name]) fields[AREA_PREFIXES[area] + name] = lines?.[name] ?? null;
    }
  }
  return fields;
}

function fieldOf(name: string): string {
  const area = areaOf(name);
  if (area) return `${area}.${name.slice(AREA_PREFIXES[area].length)}`;
  return name === 'upstash-cron' ? 'timing.expression' : name;
}

export const sendForm = <Data,>(method: string, path: string, form: MessageForm, stored: Flat = {}) =>
  call<Data>(method, path, { body: flatten(form, stored) }).catch(renameProblems(fieldOf));

function OptionField({ name, stored }: { name: string; stored?: Flat }) {
  const [label, placeholder, format] = OPTIONS[name]!;
  return <Field name={name} label={label} placeholder={placeholder} format={format} initial={stored?.[name]} />;
}

const OVERRIDES = ['retries', 'retry-delay', 'flow-control-key', 'flow-control-value'].map((name) => `upstash-${name}`);

/** For a resume or a restart. */
export const OverrideFields = () => (
  <details>
    <summary>Change retries or flow control</summary>
    <p class="muted">An empty field keeps the failed run's value. The grey ones are examples.</p>
    <div class="pair">
      {OVERRIDES.map((name) => (
        <OptionField key={name} name={name} />
      ))}
    </div>
  </details>
);

const BODY_FORMATS = { body: 'Text', body_base64: 'Base64' };

interface Props {
  stored?: Flat;
  /** A run takes fewer options than a message. */
  isRun?: boolean;
  /** Fields that follow the destination. */
  children?: ComponentChildren;
}

export function MessageFields({ stored = {}, isRun, children }: Props) {
  return (
    <>
      <Field
        name="destination"
        label={isRun ? 'URL of the workflow' : 'URL or URL group'}
        initial={stored.destination}
        placeholder="https://example.com/hook"
        required
      />
      {children}
      <BodyFields label={isRun ? 'Payload' : 'Body'} formats={BODY_FORMATS} stored={stored}>
        {!isRun && <MethodSelect name="upstash-method" initial={stored['upstash-method']} />}
      </BodyFields>
      {!isRun && <Field name="content-type" label="Content type" initial={stored['content-type']} placeholder="None" />}
      <HeadersField name="forward" stored={linesOf(stored, 'forward')} />
      <details>
        <summary>More options</summary>
        <div class="pair">
          {Object.keys(OPTIONS)
            .filter((name) => !(isRun && NOT_FOR_RUNS.includes(name)))
            .map((name) => (
              <OptionField key={name} name={name} stored={stored} />
            ))}
        </div>
        <HeadersField
          name="other"
          label="Other Upstash headers"
          stored={linesOf(stored, 'other')}
          placeholder="Upstash-Redact-Fields: body"
        />
      </details>
    </>
  );
}
