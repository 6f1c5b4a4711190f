// What is wrong with a form, in the words that the form shows.
import type { Problems } from '@sendwell/core/errors';
import { CallError } from '../app/api.ts';
import { type Control, controlsOf, isChanged, valueOf } from './form.ts';
import { sentence } from './format.ts';

const refusal = (problems: Problems) => new CallError(422, Object.values(problems).flat().join('. '), problems);

const textsOf = (value: unknown): unknown[] =>
  value && typeof value === 'object' ? Object.values(value).flatMap(textsOf) : [value];

/** Whether something was typed into a `[REDACTED]` that stood for a stored value. Both would be saved as the secret. */
const spoilsRedacted = (control: Control) =>
  'defaultValue' in control &&
  /(^|: "?)\[REDACTED\]("|$)/m.test(control.defaultValue) &&
  textsOf(valueOf(control)).some((text) => text !== '[REDACTED]' && /\[REDACTED|REDACTED\]/.test(String(text)));

/** Refuses what the API would take to mean something else. */
export function checkForm(form: HTMLFormElement): void {
  const controls = controlsOf(form);
  const problems: Problems = {};
  for (const control of controls) {
    const { name, required, dataset } = control;
    if (valueOf(control) === null) {
      if (required) problems[name] = ['Required'];
    } else if (isChanged(control)) {
      const needed = controls.find((each) => each.name === dataset.needs);
      if (needed && valueOf(needed) === null) problems[needed.name] = [`Required with ${dataset.label}`];
      if (spoilsRedacted(control)) problems[name] = ['Remove [REDACTED] to give a new value'];
    }
  }
  if (Object.keys(problems).length > 0) throw refusal(problems);
}

/** The field that a path leads into, and the words for that place. A path may also name a group of fields. */
function locate(controls: Control[], path: string): { control?: Control; place?: string } {
  const control = controls.find(({ name }) => `${path}.`.startsWith(`${name}.`));
  if (control) {
    const rest = path.slice(control.name.length + 1);
    const item = control.dataset.format === 'list' && (valueOf(control) as string[] | null)?.[parseInt(rest)];
    return { control, place: [control.dataset.label, item ? `"${item}"` : rest].filter(Boolean).join(', ') };
  }
  // A group may have alternatives, such as two kinds of credentials, of which the one that is filled in is meant.
  const group = controls.filter(({ name }) => name.startsWith(`${path}.`));
  const first = group.find(({ value }) => value !== '') ?? group[0];
  return { control: first, place: first?.closest('details')?.firstElementChild!.textContent ?? first?.dataset.label };
}

/** Names of the API's fields, as far as they cannot be taken for ordinary words. */
const API_NAME = /"[a-z]+"|\b(?:[a-z]+(?:_[a-z\d]+)+|tls|url)\b/g;

/** Puts labels in place of the API's names. In a form a field is cleared by emptying it, so null goes unsaid. */
function reword(controls: Control[], message: string): string {
  return message.replace(/ with null\b/, '').replace(API_NAME, (word) => {
    const name = word.replaceAll('"', '');
    return locate(controls, controls.find((each) => each.name.endsWith(`.${name}`))?.name ?? name).place ?? word;
  });
}

/** One line for each validation error. The fields at fault are marked, and the first one gets the focus. */
export function showProblems(form: HTMLFormElement, error: Error): string[] {
  const controls = controlsOf(form);
  for (const control of controls) control.removeAttribute('aria-invalid');
  if (!(error instanceof CallError)) return [error.message];
  if (!error.problems) return [reword(controls, error.message)];
  const lines = Object.entries(error.problems).map(([path, messages]) => {
    const { control, place = sentence(path.replaceAll('.', ' ')) } = locate(controls, path);
    control?.setAttribute('aria-invalid', 'true');
    control?.closest('details')?.setAttribute('open', '');
    return `${place}: ${reword(controls, messages.join('. '))}`;
  });
  form.querySelector<Control>('[aria-invalid]')?.focus();
  return lines;
}

/** For `catch`. It moves the API's validation errors to the fields of a form that names them otherwise. */
export const renameProblems =
  (fieldOf: (path: string) => string) =>
  (error: unknown): never => {
    if (!(error instanceof CallError) || !error.problems) throw error;
    throw refusal(Object.fromEntries(Object.entries(error.problems).map(([path, texts]) => [fieldOf(path), texts])));
  };
