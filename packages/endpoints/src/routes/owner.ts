import type { Caller } from '@sendwell/http/auth/caller';
import type { Owner } from '../store/endpoints/find.ts';

/** Whose endpoints and events the caller may see. */
export const dataOwnerOf = ({ project, actor }: Caller): Owner =>
  actor.type === 'tenant' ? { project_id: project.id, tenant: actor.id! } : { project_id: project.id };
