import { METHODS } from '@sendwell/core/delivery/model';
import type { ComponentChildren } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';
import type { Format } from './form.ts';

interface Labelled {
  /** Its path in the API's body. */
  name: string;
  label: string;
  hint?: string;
}

interface FieldProps extends Labelled {
  initial?: string | number | null;
  format?: Format;
  /** Makes it a text area. */
  rows?: number;
  placeholder?: string;
  required?: boolean;
  /** What is typed is not shown. */
  isSecret?: boolean;
  min?: number;
  step?: number | 'any';
  /** The name of a field without which this one means nothing. */
  needs?: string;
  /** The name of a stored field that this one takes the place of. */
  replaces?: string;
}

/** The hint describes the control and is no part of its name. */
function Label({ label, hint, control }: Omit<Labelled, 'name'> & { control: (props: object) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, 'data-label': label, 'aria-describedby': hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Field({ label, hint, initial, format, rows, isSecret, needs, replaces, ...rest }: FieldProps) {
  const shared = {
    ...rest,
    'data-format': format,
    'data-needs': needs,
    'data-replaces': replaces,
    defaultValue: String(initial ?? ''),
    autocomplete: 'off',
    spellcheck: false,
  };
  function control(props: object) {
    if (rows) return <textarea {...props} {...shared} rows={rows} />;
    if (format === 'number') return <input {...props} {...shared} type="number" />;
    if (format === 'time') return <input {...props} {...shared} type="datetime-local" max="9999-12-31T23:59" />;
    if (isSecret) return <input {...props} {...shared} type="password" />;
    return <input {...props} {...shared} type="text" />;
  }
  return <Label label={label} hint={hint} control={control} />;
}

export const jsonText = (value: unknown) => (value == null ? '' : JSON.stringify(value, null, 2));

export const JsonField = ({ stored, ...props }: FieldProps & { stored?: unknown }) => (
  <Field format="json" rows={2} initial={jsonText(stored)} {...props} />
);

export const LimitField = (props: FieldProps) => <Field format="number" min={1} placeholder="No limit" {...props} />;

export const DurationField = (props: FieldProps) => (
  <Field format="duration" placeholder="90 s, 10 min or 7 d" {...props} />
);

export const REDACTED_HINT = '[REDACTED] keeps the stored value.';

export function HeadersField({ stored = {}, ...props }: Partial<FieldProps> & { stored?: Record<string, string> }) {
  const lines = Object.entries(stored).map(([name, value]) => `${name}: ${value}`);
  return (
    <Field
      name="headers"
      label="Headers"
      hint={`One to a line.${Object.values(stored).includes('[REDACTED]') ? ` ${REDACTED_HINT}` : ''}`}
      initial={lines.join('\n')}
      format="headers"
      rows={2}
      placeholder="Authorization: Bearer token"
      {...props}
    />
  );
}

export const ReplaceHeadersField = () => (
  <HeadersField label="Replace headers" hint="One to a line. The other headers are kept." />
);

interface SelectProps extends Omit<Labelled, 'name'> {
  /** Without a name it only changes which fields are shown, and is not sent. */
  name?: string;
  /** Labels by value. */
  options: Record<string, string>;
  initial?: string;
  onChange?: (value: string) => void;
}

export function Select({ name, label, hint, options, initial = Object.keys(options)[0], onChange }: SelectProps) {
  const [chosen, choose] = useState(initial);
  const control = (props: object) => (
    <select
      {...props}
      name={name}
      data-initial={initial}
      value={chosen}
      onInput={({ currentTarget: { value } }) => {
        choose(value);
        onChange?.(value);
      }}
    >
      {Object.entries(options).map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  return <Label label={label} hint={hint} control={control} />;
}

export const MethodSelect = ({ name, initial = 'POST' }: { name: string; initial?: string }) => (
  <Select
    name={name}
    label="Method"
    options={Object.fromEntries(METHODS.map((each) => [each, each]))}
    initial={initial}
  />
);

interface BodyProps {
  label: string;
  prefix?: string;
  /** The label of each format, by the name of the API's field for it. */
  formats: Record<string, string>;
  stored?: Record<string, unknown> | null;
  /** A field that stands beside the format. */
  children?: ComponentChildren;
}

/** One text area serves every format, so that what was typed stays. */
export function BodyFields({ label, prefix = '', formats, stored, children }: BodyProps) {
  const names = Object.keys(formats);
  const storedName = names.find((each) => stored?.[each] != null) ?? names[0]!;
  const [name, setName] = useState(storedName);
  const initial = formats[storedName] === 'JSON' ? jsonText(stored?.[storedName]) : (stored?.[storedName] as string);
  return (
    <>
      <div class="pair">
        {children}
        <Select label="Format" options={formats} initial={storedName} onChange={setName} />
      </div>
      <Field
        name={prefix + name}
        replaces={name === storedName ? undefined : prefix + storedName}
        label={label}
        rows={3}
        format={formats[name] === 'JSON' ? 'json' : 'raw'}
        initial={initial}
        hint={initial === '[REDACTED]' ? `It is redacted. ${REDACTED_HINT}` : undefined}
      />
    </>
  );
}

export const Checkbox = ({ name, label, hint, initial }: Labelled & { initial?: boolean }) => (
  <label class="check">
    <input type="checkbox" name={name} data-label={label} defaultChecked={initial} />
    <span>{label}</span>
    {hint && <small>{hint}</small>}
  </label>
);

/** A value to copy, such as a secret. */
export function Copyable({ label, value }: { label: string; value: string }) {
  const input = useRef<HTMLInputElement>(null);
  const [isCopied, setCopied] = useState(false);

  function copy(): void {
    input.current!.select();
    // The Clipboard API is missing on plain HTTP, where many private installations run.
    setCopied(document.execCommand('copy'));
  }

  return (
    <div class="copyable">
      <input ref={input} aria-label={label} value={value} readOnly onFocus={() => input.current!.select()} />
      <button type="button" onClick={copy}>
        {isCopied ? 'Copied' : 'Copy'}
      </button>
    </div>
  );
}
