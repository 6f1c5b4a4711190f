import { useLocation } from 'preact-iso/router';
import type { Page } from '../app/api.ts';
import { useRead } from '../app/use-read.ts';
import type { Project } from '../projects/forms.tsx';
import { useSession } from './session.ts';

const REFRESH = { everyMs: 30_000 };

/** The project in view, and those that the menu offers: the newest 200, and the one in view if it is older. */
export function useProjects() {
  const { isAdmin, project: own } = useSession();
  const named = useLocation().query.project;
  const wanted = named || localStorage.getItem('project');
  const newest = useRead<Page<Project>>(isAdmin ? '/admin/projects?limit=200' : undefined, REFRESH);
  const listed = own ? [own] : (newest.data?.items ?? []);
  const mayBeOlder = wanted && newest.data?.next_cursor && !listed.some(({ id }) => id === wanted);
  const older = useRead<Project>(mayBeOlder ? `/admin/projects/${encodeURIComponent(wanted)}` : undefined, REFRESH);
  const known = older.data ? [...listed, older.data] : listed;
  // The project that was used last must not lose to the default just because it is still being read.
  const isWaiting = mayBeOlder && !older.data && !older.isGone;
  const usual = known.find(({ id }) => id === wanted) ?? (isWaiting ? undefined : known.at(-1));
  return { known, projectId: own?.id || named || usual?.id, reading: isWaiting ? older : newest };
}
