// A field's name is its path in the API's body, such as `plan.max_schedules`. So a form can build the body, and can
// show the API's validation errors under the labels that the reader sees.
import { CallError, parseJson } from '../app/api.ts';

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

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
  json: parseJson,
  headers: parseHeaders,
  /** Separated by commas or white space. */
  list: (text: string) => text.split(/[\s,]+/).filter(Boolean),
};

export type Format = keyof typeof PARSERS;

const controlsOf = (form: Element) => [...form.querySelectorAll<Control>('[name]:enabled')];

const isCheckbox = (control: Control): control is HTMLInputElement => control.type === 'checkbox';

function valueOf(control: Control): unknown {
  if (isCheckbox(control)) return control.checked;
  if (control.value.trim() === '') return null;
  try {
    return PARSERS[(control.dataset.format ?? 'text') as Format](control.value);
  } catch (error) {
    throw new Error(`${control.dataset.label}: ${(error as Error).message}`);
  }
}

function isChanged(control: Control): boolean {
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
  }
  return { values: values as Body, changes };
}

/** One line for each validation error. The fields at fault are marked, and the first one gets the focus. */
export function showProblems(form: HTMLFormElement, error: Error): string[] {
  const controls = controlsOf(form);
  for (const control of controls) control.removeAttribute('aria-invalid');
  if (!(error instanceof CallError) || !error.problems) return [error.message];
  const lines = Object.entries(error.problems).map(([path, messages]) => {
    const control = controls.find(({ name }) => `${path}.`.startsWith(`${name}.`));
    control?.setAttribute('aria-invalid', 'true');
    control?.closest('details')?.setAttribute('open', '');
    const place = control ? [control.dataset.label, path.slice(control.name.length + 1)] : [path];
    return `${place.filter(Boolean).join(', ')}: ${messages.join('. ')}`;
  });
  form.querySelector<Control>('[aria-invalid]')?.focus();
  return lines;
}

/** For `catch`. It moves the API's validation errors to the fields of a form that names them otherwise. */
export const renameProblems =
  (fieldOf: (path: string) => string) =>
  (error: unknown): never => {
    if (!(error instanceof CallError) || !error.problems) throw error;
    const details = Object.fromEntries(Object.entries(error.problems).map(([path, texts]) => [fieldOf(path), texts]));
    throw new CallError(error.status, { code: 'validation_error', message: error.message, details });
  };
