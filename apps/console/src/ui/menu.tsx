import type { ComponentChildren } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useEffect, useErrorBoundary, useState } from 'preact/hooks';
import { Icon } from './icon.tsx';
import { Empty } from './states.tsx';

/** A page that fails to draw leaves the menu usable. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  return error ? <Empty title="This page could not be shown">{error.message}</Empty> : <>{children}</>;
}

interface Props {
  brand: ComponentChildren;
  menu: ComponentChildren;
  /** The page starts afresh when this changes. */
  pageKey: string;
  children: ComponentChildren;
}

/** A page with a menu beside it. On a phone the menu folds behind a button. */
export function MenuLayout({ brand, menu, pageKey, children }: Props) {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => setOpen(false), [useLocation().url]);
  return (
    <div class="shell">
      <aside class="sidebar" aria-label="Menu">
        <button class="skip" onClick={() => document.querySelector('main')!.focus()}>
          Skip to the content
        </button>
        <div class="top-bar">
          {brand}
          <button aria-expanded={isOpen} aria-controls="menu" onClick={() => setOpen(!isOpen)}>
            <Icon name={isOpen ? 'close' : 'list'} /> Menu
          </button>
        </div>
        <div id="menu" class={isOpen ? 'menu open' : 'menu'}>
          {menu}
        </div>
      </aside>
      <main tabIndex={-1}>
        <Contained key={pageKey}>{children}</Contained>
      </main>
    </div>
  );
}
