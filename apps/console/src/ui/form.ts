// A field's name is its path in the API's body, such as `plan.max_schedules`. So a form can build the body, and can
// show the API's validation errors under the labels that the reader sees.
import { parseJson } from '../app/api.ts';

export type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export type Values = Record<string, unknown>;

export interface FormContent<Body = Values> {
  /** Every field that is not empty, and every box that is ticked. */
  values: Body;
  /** Only the fields that the reader changed. One that was emptied is null. */
  changes: Partial<Body>;
}

/** An error names the line but not its text, which may be a secret. */
function parseHeaders(text: string): Record<string, string> {
  const entries = text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Line ${index + 1} is not "Name: value"`);
    return [[name.trim(), value!.trim()] as const];
  });
  return Object.fromEntries(entries);
}

const PARSERS = {
  text: (text: string) => text.trim(),
  /** Exactly as typed. */
  raw: (text: string) => text,
  number: Number,
  /** A time in the reader's zone. */
  time: (text: string) => new Date(text).toISOString(),
  /** Also as the tables print it, such as `10 min`. */
  duration: (text: string) =>
    text
      .replace(/\s*([a-z]+)\s*/gi, '$1')
      .replace(/min/gi, 'm')
      .trim(),
  json: parseJson,
  headers: parseHeaders,
  /** Separated by commas or white space. */
  list: (text: string) => text.split(/[\s,]+/).filter(Boolean),
};

export type Format = keyof typeof PARSERS;

export const controlsOf = (form: Element) => [...form.querySelectorAll<Control>('[name]:enabled')];

const isCheckbox = (control: Control): control is HTMLInputElement => control.type === 'checkbox';

export function valueOf(control: Control): unknown {
  if (isCheckbox(control)) return control.checked;
  if (control.value.trim() === '') return null;
  try {
    return PARSERS[(control.dataset.format ?? 'text') as Format](control.value);
  } catch (error) {
    throw new Error(`${control.dataset.label}: ${(error as Error).message}`);
  }
}

export function isChanged(control: Control): boolean {
  if (control.dataset.replaces) return true;
  if (control instanceof HTMLSelectElement) return control.value !== control.dataset.initial;
  if (isCheckbox(control)) return control.checked !== control.defaultChecked;
  // A text area gives its value with plain line feeds, whatever it was given.
  return control.value !== control.defaultValue.replace(/\r\n?/g, '\n');
}

function setPath(target: Values, [key, ...rest]: string[], value: unknown): void {
  if (rest.length === 0) target[key!] = value;
  else setPath((target[key!] ??= {}) as Values, rest, value);
}

/** Reads a form, or a part of one. */
export function readForm<Body = Values>(form: Element): FormContent<Body> {
  const [values, changes] = [{}, {}];
  for (const control of controlsOf(form)) {
    const [path, value] = [control.name.split('.'), valueOf(control)];
    if (isCheckbox(control) ? value : value !== null) setPath(values, path, value);
    if (isChanged(control)) setPath(changes, path, value);
    if (control.dataset.replaces) setPath(changes, control.dataset.replaces.split('.'), null);
  }
  return { values: values as Body, changes };
}
