import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useApp } from '../app/context.ts';
import { useAction } from '../app/use-action.ts';
import { type FormContent, readForm, type Values } from './form.ts';
import { checkForm, showProblems } from './problems.ts';

interface DialogProps<Body> {
  title: string;
  /** The label of the button that submits. Without it the dialog only informs. */
  confirm?: string;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
  /** Resolves to a message to report, or to the dialog that follows. Either is shown even if this one was closed. */
  submit?: (content: FormContent<Body>) => Promise<string | VNode | void>;
  /** Called whenever a field changes, for a preview. */
  onInput?: (form: HTMLFormElement) => void;
  children: ComponentChildren;
}

export function Dialog<Body = Values>(props: DialogProps<Body>) {
  const { title, confirm, danger, disabled, wide, submit, onInput, children } = props;
  const { showDialog, report, owner } = useApp();
  const dialog = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  const closer = useRef<HTMLButtonElement>(null);
  const titleId = useId();
  const [problems, setProblems] = useState<string[]>([]);
  const { run, isBusy } = useAction((error) => {
    if (!dialog.current?.open) return false;
    setProblems(showProblems(form.current!, error));
    return true;
  });
  useLayoutEffect(() => {
    dialog.current!.showModal();
    // A stray Enter must do no harm, so only a field keeps the focus, and before a danger only one that must be filled.
    if (!document.activeElement!.matches(danger ? '[required]' : 'input, select, textarea')) closer.current!.focus();
  }, []);

  const close = () => dialog.current?.close();

  async function send(content: HTMLFormElement): Promise<void> {
    setProblems([]);
    checkForm(content);
    const result = await submit!(readForm<Body>(content));
    if (typeof result === 'object') return showDialog(result);
    if (result) report(result);
    close();
  }

  return (
    <dialog
      ref={dialog}
      class={wide ? 'wide' : undefined}
      aria-labelledby={titleId}
      onClose={() => showDialog(undefined)}
    >
      <form
        ref={form}
        onInput={() => onInput?.(form.current!)}
        onSubmit={(event) => {
          event.preventDefault();
          const content = event.currentTarget;
          if (submit) run(() => send(content));
          else close();
        }}
      >
        <div>
          <h2 id={titleId}>{title}</h2>
          {owner && confirm && <small>In {owner}</small>}
        </div>
        {children}
        <div class="dialog-foot">
          {/* A long list scrolls, so the keyboard must reach it. */}
          <div class="bad" role="alert" tabIndex={problems.length > 1 ? 0 : undefined}>
            {problems.map((line) => (
              <p key={line}>{line}</p>
            ))}
          </div>
          <div class="actions">
            <button ref={closer} type={confirm ? 'button' : 'submit'} onClick={confirm ? close : undefined}>
              Close
            </button>
            {confirm && (
              <button class={danger ? 'danger' : 'primary'} disabled={disabled} aria-disabled={isBusy}>
                {isBusy ? 'Working…' : confirm}
              </button>
            )}
          </div>
        </div>
      </form>
    </dialog>
  );
}
