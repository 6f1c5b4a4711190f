import type { ComponentChildren } from 'preact';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { Dialog } from './dialog.tsx';

interface Props {
  verb?: 'Delete' | 'Erase';
  name: string;
  path: string;
  /** The page to go to, if this one goes with what is deleted. */
  leadsTo?: string;
  children: ComponentChildren;
}

/** Asks, and then deletes what is at a path of the owner in view. */
export function DeleteDialog({ verb = 'Delete', name, path, leadsTo, children }: Props) {
  const { scoped, go, href } = useApp();
  async function submit() {
    await call('DELETE', scoped(path));
    if (leadsTo) go(href(leadsTo));
    return `${verb}d ${name}`;
  }
  return (
    <Dialog title={`${verb} ${name}?`} confirm={verb} danger submit={submit}>
      <p>{children}</p>
    </Dialog>
  );
}
