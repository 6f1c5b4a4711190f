import type { Actor } from '@sendwell/core/projects/audit';
import type { Scope } from '@sendwell/core/projects/scopes';
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Project } from '../projects/forms.tsx';

/** Who is logged in. The server enforces all of it, and the pages use it to offer only what will work. */
export interface Session {
  actor: Actor;
  scopes: Scope[];
  /** Of the server. */
  version: string;
  /** The project of a key. The admin has none, and may choose any. */
  project?: Project;
}

export const SessionContext = createContext<Session>(undefined as never);

export function useSession() {
  const session = useContext(SessionContext);
  return { ...session, isAdmin: session.actor.type === 'admin' };
}
