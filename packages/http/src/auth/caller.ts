import type { Actor } from '@sendwell/core/projects/audit';
import type { Project } from '@sendwell/core/projects/project';
import { type Scope, SCOPES } from '@sendwell/core/projects/scopes';

/** An authenticated caller. `project` is undefined on the routes that concern the whole installation. */
export interface Caller<Owner = Project> {
  project: Owner;
  actor: Actor;
  scopes: readonly Scope[];
  /** The portal link that a tenant came with. */
  linkId?: string;
}

/** The admin can make a key with any scopes, and so has them all. */
export const adminCaller = <Owner>(project: Owner): Caller<Owner> => ({
  project,
  actor: { type: 'admin', id: null, name: 'admin' },
  scopes: SCOPES,
});
