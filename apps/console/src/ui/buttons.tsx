// These buttons change something, so they are shown only to a login that has the scope `manage`.
import type { ComponentChild, ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';

interface ButtonProps {
  primary?: boolean;
  children: ComponentChildren;
}

/** Posts to a path of the chosen project at once, for what needs no confirming. */
export function PostButton({ path, done, primary, children }: ButtonProps & { path: string; done: string }) {
  const { scoped, report, can } = useApp();
  const [busy, setBusy] = useState(false);

  function post(): void {
    if (busy) return;
    setBusy(true);
    void call('POST', scoped(path))
      .then(
        () => report(done),
        (error: Error) => report(error.message, 'bad'),
      )
      .finally(() => setBusy(false));
  }

  if (!can('manage')) return null;
  // Not `disabled`, which would take the keyboard's focus away.
  return (
    <button class={primary ? 'primary' : undefined} aria-disabled={busy} onClick={post}>
      {children}
    </button>
  );
}

export function DialogButton({ dialog, primary, children }: ButtonProps & { dialog: ComponentChild }) {
  const { showDialog, can } = useApp();
  if (!can('manage')) return null;
  return (
    <button class={primary ? 'primary' : undefined} onClick={() => showDialog(dialog)}>
      {children}
    </button>
  );
}

export const PauseButton = ({ path, name, paused }: { path: string; name: string; paused: boolean }) => (
  <PostButton path={`${path}/${paused ? 'resume' : 'pause'}`} done={`${paused ? 'Resumed' : 'Paused'} ${name}`}>
    {paused ? 'Resume' : 'Pause'}
  </PostButton>
);
