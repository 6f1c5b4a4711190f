import { useEffect, useState } from 'preact/hooks';

const isConsolePage = (link: HTMLAnchorElement) =>
  link.origin === location.origin && /^\/admin(?!\/queues)(\/|$)/.test(link.pathname);

/** The address bar as state. Plain links between the console's pages change it without loading anything. */
export function useAddress() {
  const [address, setAddress] = useState(location.href);

  function go(href: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
    history[how](null, '', href);
    setAddress(location.href);
    if (how === 'pushState') scrollTo(0, 0);
  }

  useEffect(() => {
    addEventListener('popstate', () => setAddress(location.href));
    addEventListener('click', (event) => {
      const link = (event.target as Element).closest('a');
      if (!link || !isConsolePage(link) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      go(link.href);
    });
  }, []);

  return { url: new URL(address), go };
}
