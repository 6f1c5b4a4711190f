import type { ComponentChild, ComponentChildren, InputHTMLAttributes } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { newIdempotencyKey } from '../app/api.ts';
import { useApp } from '../app/context.ts';

export type Fields = Record<string, string | undefined>;

interface DialogProps {
  title: string;
  /** The label of the button that submits. Without it the dialog only informs. */
  confirm?: string;
  danger?: boolean;
  disabled?: boolean;
  /** Empty fields are left out. The key stays the same when it is tried again. It may give the dialog that follows. */
  submit?: (fields: Fields, idempotencyKey: string) => Promise<ComponentChild | void>;
  children: ComponentChildren;
}

export function Dialog({ title, confirm, danger, disabled, submit, children }: DialogProps) {
  const { showDialog } = useApp();
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [idempotencyKey] = useState(newIdempotencyKey);
  const [{ busy, error }, setProgress] = useState<{ busy?: boolean; error?: string }>({});
  useLayoutEffect(() => element.current!.showModal(), []);

  async function send(form: HTMLFormElement): Promise<void> {
    const entries = [...new FormData(form)].map(([name, value]) => [name, (value as string).trim() || undefined]);
    setProgress({ busy: true });
    try {
      const next = await submit!(Object.fromEntries(entries) as Fields, idempotencyKey);
      if (next) showDialog(next);
      else element.current?.close();
    } catch (failure) {
      setProgress({ error: (failure as Error).message });
    }
  }

  return (
    <dialog ref={element} aria-labelledby={titleId} onClose={() => showDialog(undefined)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void send(event.currentTarget);
        }}
      >
        <h2 id={titleId}>{title}</h2>
        {children}
        {error && (
          <p class="bad" role="alert">
            {error}
          </p>
        )}
        <footer class="actions">
          <button type="button" onClick={() => element.current!.close()}>
            Close
          </button>
          {confirm && (
            <button class={danger ? 'danger' : 'primary'} disabled={busy || disabled}>
              {busy ? 'Working…' : confirm}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

interface FieldProps extends Pick<InputHTMLAttributes<HTMLInputElement>, 'placeholder' | 'required' | 'min' | 'step'> {
  name: string;
  label: string;
  hint?: string;
  initial?: string | number | null;
  numeric?: boolean;
}

export const Field = ({ label, hint, initial, numeric, ...input }: FieldProps) => (
  <label class="field">
    {label}
    <input
      {...input}
      {...(numeric ? { type: 'number' } : { type: 'text' })}
      defaultValue={String(initial ?? '')}
      autocomplete="off"
    />
    {hint && <small>{hint}</small>}
  </label>
);

export const numberOrNull = (text: string | undefined) => (text === undefined ? null : Number(text));
