import type { ComponentChildren } from 'preact';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog } from './dialog.tsx';

/** Asks, and then deletes what is at a path of the owner in view. */
export function DeleteDialog({ name, path, children }: { name: string; path: string; children: ComponentChildren }) {
  const { scoped } = useApp();
  const submit = () => call('DELETE', scoped(path)).then(() => `Deleted ${name}`);
  return (
    <Dialog title={`Delete ${name}?`} confirm="Delete" danger submit={submit}>
      <p>{children}</p>
    </Dialog>
  );
}
