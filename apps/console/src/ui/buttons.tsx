// These buttons change something, so they are shown only to a login that has their scope, which is `manage` by default.
import type { ComponentChild, ComponentChildren } from 'preact';
import { call } from '../app/api.ts';
import { type Permission, useApp } from '../app/context.ts';
import { useAction } from '../app/use-action.ts';

interface ButtonProps {
  primary?: boolean;
  scope?: Permission;
  children: ComponentChildren;
}

/** Acts at once, for what needs no confirming. If `action` resolves to a message, that is reported. */
export function ActionButton(props: ButtonProps & { action: () => Promise<string | void> }) {
  const { action, primary, scope = 'manage', children } = props;
  const { report, can } = useApp();
  const { run, isBusy } = useAction();

  async function act(): Promise<void> {
    const message = await action();
    if (message) report(message);
  }

  if (!can(scope)) return null;
  // Not `disabled`, which would take the keyboard's focus away.
  return (
    <button type="button" class={primary ? 'primary' : undefined} aria-disabled={isBusy} onClick={() => run(act)}>
      {children}
    </button>
  );
}

/** Posts to a path of the owner in view, and reports `done`. */
export function PostButton({ path, done, ...button }: ButtonProps & { path: string; done: string }) {
  const { scoped } = useApp();
  return <ActionButton {...button} action={() => call('POST', scoped(path)).then(() => done)} />;
}

export function DialogButton({
  dialog,
  primary,
  scope = 'manage',
  children,
}: ButtonProps & { dialog: ComponentChild }) {
  const { showDialog, can } = useApp();
  if (!can(scope)) return null;
  return (
    <button type="button" class={primary ? 'primary' : undefined} onClick={() => showDialog(dialog)}>
      {children}
    </button>
  );
}

export const PauseButton = ({ path, name, paused }: { path: string; name: string; paused: boolean }) => (
  <PostButton path={`${path}/${paused ? 'resume' : 'pause'}`} done={`${paused ? 'Resumed' : 'Paused'} ${name}`}>
    {paused ? 'Resume' : 'Pause'}
  </PostButton>
);
