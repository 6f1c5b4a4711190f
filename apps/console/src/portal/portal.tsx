import type { ComponentChild } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useLayoutEffect, useState } from 'preact/hooks';
import { withQuery } from '../app/api.ts';
import type { Site } from '../app/context.ts';
import { Frame } from '../app/frame.tsx';
import { useRead } from '../app/use-read.ts';
import { EventList } from '../events/parts.tsx';
import { Empty } from '../ui/states.tsx';
import { Deliveries, Delivery } from './deliveries.tsx';
import { Endpoint, Endpoints } from './endpoints.tsx';
import { Event, EventTypes } from './events.tsx';

const PAGES: Record<string, { title: string; page: (id: string | undefined) => ComponentChild }> = {
  endpoints: { title: 'Endpoints', page: (id) => (id ? <Endpoint id={id} /> : <Endpoints />) },
  events: {
    title: 'Events',
    page: (id) => (id ? <Event id={id} /> : <EventList about="What happened, newest first." />),
  },
  requests: { title: 'Deliveries', page: (id) => (id ? <Delivery id={id} /> : <Deliveries />) },
  'event-types': { title: 'Event types', page: () => <EventTypes /> },
};

const EXPIRED = 'portal-link-expired';

export const showExpired = () => void dispatchEvent(new CustomEvent(EXPIRED));

/** A tenant's pages. They may stand in a frame of the operator's own product, so they carry no name or logo. */
export function Portal({ base }: { base: string }) {
  const { path } = useLocation();
  const [isExpired, setExpired] = useState(false);
  useLayoutEffect(() => addEventListener(EXPIRED, () => setExpired(true)), []);
  const [name = 'endpoints', id] = path.slice(base.length).split('/').filter(Boolean);
  const { data: link } = useRead<{ read_only: boolean }>('/link', { everyMs: 0 });
  const site: Site = {
    scoped: withQuery,
    href: (to, params) => withQuery(base + to, params),
    can: (permission) => permission === 'payloads' || link?.read_only === false,
  };

  if (isExpired)
    return (
      <main>
        <Empty title="This link has expired">
          Or it is not complete. Open it again from where you got it, or ask for a new link.
        </Empty>
      </main>
    );
  return (
    <Frame site={site}>
      <nav class="tabs" aria-label="Pages of the portal">
        {Object.entries(PAGES).map(([each, { title }]) => (
          <a key={each} href={site.href(`/${each}`)} aria-current={each === name ? 'page' : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <main key={path}>
        {Object.hasOwn(PAGES, name) ? PAGES[name]!.page(id) : <Empty title="There is no such page" />}
      </main>
    </Frame>
  );
}
