import type { ComponentChildren } from 'preact';
import { useApp } from '../app/context.ts';
import { Badge, Json } from './values.tsx';

interface HeadingProps {
  title: ComponentChildren;
  /** Stands before a title that is a URL. */
  method?: string;
  status?: string;
  about?: ComponentChildren;
  /** The title and the path of the list that this page belongs to. */
  parent?: [string, string];
  children?: ComponentChildren;
}

/** The address at which each page was last seen, so that the way back to a list keeps its filters and its page. */
const lastSeen = new Map<string, string>();

export function Heading({ title, method, status, about, parent, children }: HeadingProps) {
  const { href, query, refined, unfiltered } = useApp();
  lastSeen.set(unfiltered, refined(query));
  return (
    <header class="heading">
      <div>
        {parent && (
          <a class="parent" href={lastSeen.get(href(parent[1])) ?? href(parent[1])}>
            ← {parent[0]}
          </a>
        )}
        <h1>
          <span class="title" tabIndex={method ? 0 : undefined}>
            {method && <span class="method">{method} </span>}
            {title}
          </span>{' '}
          {status && <Badge status={status} />}
        </h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </header>
  );
}

export const Card = ({
  title,
  aside,
  children,
}: {
  title?: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) => (
  <section class="card" aria-label={title}>
    {title && (
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
    )}
    {children}
  </section>
);

export const MetadataCard = ({ metadata }: { metadata: object }) =>
  Object.keys(metadata).length === 0 ? null : (
    <Card title="Metadata">
      <Json value={metadata} />
    </Card>
  );

export const Notice = ({ tone, title, children }: { tone: string; title: string; children?: ComponentChildren }) => (
  <div class={`notice ${tone}`}>
    <strong>{title}</strong>
    {children && <div>{children}</div>}
  </div>
);

/** For a rotation while the secret from before the last one still signs. */
export const DropsSecret = () => (
  <Notice tone="warn" title="It was rotated less than 24 hours ago">
    The secret from before that stops working at once. A receiver that still uses it will refuse what it is sent.
  </Notice>
);

interface ChoicesProps {
  /** The parameter of the address that holds the choice. */
  name: string;
  /** Labels by value. The empty value stands for no parameter. */
  labels: Record<string, string>;
}

export function Choices({ name, labels }: ChoicesProps) {
  const { query, refined } = useApp();
  const chosen = (query[name] ?? '').toLowerCase().split(',');
  return (
    <nav class="choices" aria-label={name}>
      {Object.entries(labels).map(([value, label]) => (
        <a key={value} href={refined({ [name]: value })} aria-current={chosen.includes(value) || undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
