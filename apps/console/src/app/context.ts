import type { Scope } from '@sendwell/core/projects/scopes';
import { type ComponentChild, createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { type Query, withQuery } from './api.ts';
import type { Session } from './session.ts';

/** What every page shares. */
export interface AppState {
  session: Session;
  /** The query of the address, without the project. */
  query: Record<string, string>;
  projectId: string | undefined;
  /** Rises after each change, which makes every read on the page run again. */
  revision: number;
  go: (href: string) => void;
  /** Tells the operator what an action did. */
  report: (message: string, tone?: 'good' | 'bad') => void;
  showDialog: (dialog: ComponentChild) => void;
}

export const AppContext = createContext<AppState>(undefined as never);

export function useApp() {
  const state = useContext(AppContext);
  const { query, projectId, session } = state;
  return {
    ...state,
    isAdmin: session.actor.type === 'admin',
    can: (scope: Scope) => session.scopes.includes(scope),
    /** The API path of something in the chosen project. */
    scoped: (path: string, params?: Query) => withQuery(`/projects/${encodeURIComponent(projectId!)}${path}`, params),
    /** The address of a page, in the chosen project unless `params` names another. */
    href: (path: string, params?: Query) => withQuery(`/admin${path}`, { project: projectId, ...params }),
    /** The address of this page with other filters, from its first row. */
    refined: (changes: Query) =>
      withQuery(location.pathname, { project: projectId, ...query, cursor: null, ...changes }),
  };
}
