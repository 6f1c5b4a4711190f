import { QueryClient, QueryClientProvider } from '@tanstack/preact-query';
import { type ComponentChild, render } from 'preact';
import { LocationProvider } from 'preact-iso/router';
import { type Connection, connect } from './api.ts';
import { keepFocus } from './focus.ts';
import { ignoreRepeatedPresses } from './presses.ts';

interface Options {
  /** Links whose `href` matches are followed without loading a page. */
  pages: RegExp;
  api: Connection;
}

/** Draws an application with routing and a cache of reads. */
export function start(app: ComponentChild, { pages, api }: Options): void {
  connect(api);
  ignoreRepeatedPresses();
  keepFocus();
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
