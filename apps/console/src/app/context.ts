import type { Scope } from '@sendwell/core/projects/scopes';
import { type ComponentChild, createContext } from 'preact';
import { useLocation } from 'preact-iso/router';
import { useContext } from 'preact/hooks';
import { type Query, withQuery } from './api.ts';

/** A scope, or the right to choose where payloads go. */
export type Permission = Scope | 'redirect';

/** What the shared components need to know about the application that shows them. */
export interface Site {
  /** The API path of something that belongs to the owner in view, such as the chosen project. */
  scoped: (path: string, params?: Query) => string;
  /** The address of a page. */
  href: (path: string, params?: Query) => string;
  can: (permission: Permission) => boolean;
  /** Every dialog names it, so that the reader knows where an action applies. */
  owner?: string;
}

export interface Feedback {
  /** Says what an action did. A bad message stays until it is dismissed. */
  report: (message: string, tone?: 'good' | 'bad') => void;
  showDialog: (dialog: ComponentChild) => void;
}

export const AppContext = createContext<Site & Feedback>(undefined as never);

export function useApp() {
  const { path, query: all, route } = useLocation();
  const { project, ...query } = all;
  return {
    ...useContext(AppContext),
    /** The query of the address, without the project. */
    query,
    go: (href: string) => route(href),
    /** The address of this page with no filters. */
    unfiltered: withQuery(path, { project }),
    /** The address of this page with other filters, from its first row. */
    refined: (changes: Query) => withQuery(path, { ...all, cursor: null, ...changes }),
  };
}
