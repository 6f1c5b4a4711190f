import { requireMayRedirect } from '@sendwell/core/projects/redirects';
import type { Scope } from '@sendwell/core/projects/scopes';
import type { EndpointSettings } from './model.ts';

/** An endpoint's URL says where payloads go, and its key and its event types say which. */
export function requireMayAddress(held: readonly Scope[], after: EndpointSettings, before?: EndpointSettings): void {
  const isRedirected =
    after.url !== before?.url ||
    (after.key !== null && after.key !== before.key) ||
    after.event_types.some((type) => !before.event_types.includes(type));
  if (isRedirected) requireMayRedirect(held, 'payloads', "Choosing an endpoint's url, key or event_types");
}
