import { useEffect, useRef } from 'preact/hooks';
import { useApp } from '../app/context.ts';
import { Dialog } from '../ui/dialog.tsx';
import { sectionsFor } from './sections.tsx';
import { useSession } from './session.ts';

function focusRow(step: number): void {
  const links = [...document.querySelectorAll('main tbody tr')].flatMap(
    (row) => row.querySelector<HTMLElement>('a, button') ?? [],
  );
  const current = links.findIndex((link) => link.closest('tr')!.contains(document.activeElement));
  links[Math.max(0, current + step)]?.focus();
}

export function useShortcuts(): void {
  const session = useSession();
  const app = useRef(useApp());
  app.current = useApp();

  useEffect(() => {
    let previous = '';
    addEventListener('keydown', (event) => {
      const { go, href, showDialog } = app.current;
      const target = event.target as HTMLElement;
      if (event.key === 'Escape' && target.matches('input') && !target.closest('dialog')) target.blur();
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest('input, select, textarea, dialog')) return;
      const actions: Record<string, () => void> = {
        '/': () => document.getElementById('find')!.focus(),
        f: () => document.getElementById('filter')?.focus(),
        j: () => focusRow(1),
        k: () => focusRow(-1),
        '?': () => showDialog(<ShortcutHelp />),
      };
      const section =
        previous === 'g' ? sectionsFor(session).find(({ shortcut }) => shortcut === event.key) : undefined;
      const action = section ? () => go(href(section.path)) : actions[event.key];
      previous = event.key;
      if (!action) return;
      event.preventDefault();
      action();
    });
  }, []);
}

export function ShortcutHelp() {
  const shortcuts = [
    ['/', 'Find by id'],
    ['f', 'Filter this list'],
    ['j k', 'Next and previous row'],
    ['Enter', 'Open the row'],
    ...sectionsFor(useSession())
      .filter(({ shortcut }) => shortcut)
      .map(({ shortcut, title }) => [`g ${shortcut}`, title]),
    ['?', 'This list'],
  ];
  return (
    <Dialog title="Keyboard shortcuts">
      <ul class="shortcuts">
        {shortcuts.map(([keys, meaning]) => (
          <li key={keys}>
            <span>{meaning}</span>
            {keys!.split(' ').map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
