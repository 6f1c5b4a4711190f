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

export function Field({ label, hint, initial, format, rows, isSecret, ...rest }: FieldProps) {
  const shared = {
    ...rest,
    'data-format': format,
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
