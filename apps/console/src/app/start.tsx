import { QueryClient, QueryClientProvider } from '@tanstack/preact-query';
import { type ComponentChild, render } from 'preact';
import { LocationProvider } from 'preact-iso/router';
import { type Connection, connect } from './api.ts';

interface Options {
  /** Links whose `href` matches are followed without loading a page. */
  pages: RegExp;
  api: Connection;
}

/**
 * The first click of a double click often changes what is under the pointer, so the second would press a button that
 * nobody chose. A held Enter key does the same.
 */
function ignoreRepeatedPresses(): void {
  const ignore = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const isOnButton = ({ target }: Event) => target instanceof Element && target.closest('button') !== null;
  addEventListener('click', (event) => event.detail > 1 && isOnButton(event) && ignore(event), true);
  addEventListener(
    'keydown',
    (event) => event.repeat && event.key === 'Enter' && !(event.target instanceof HTMLTextAreaElement) && ignore(event),
    true,
  );
}

/** Draws an application with routing and a cache of reads. */
export function start(app: ComponentChild, { pages, api }: Options): void {
  connect(api);
  ignoreRepeatedPresses();
  // A call must fail at once while the browser is offline. By default it would be sent later, when nobody expects it.
  const client = new QueryClient({
    defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
  });
  render(
    <QueryClientProvider client={client}>
      <LocationProvider scope={pages}>{app}</LocationProvider>
    </QueryClientProvider>,
    document.body.appendChild(document.createElement('div')),
  );
}
