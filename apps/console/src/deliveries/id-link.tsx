import { useApp } from '../app/context.ts';
import { useSession } from '../shell/session.ts';
import { pathOfId } from './kinds.ts';

/** A link, if the id is of something that has a page. */
export function IdLink({ id }: { id: string }) {
  const { href } = useApp();
  const path = (useSession().isAdmin || !id.startsWith('prj_')) && pathOfId(id);
  return path ? (
    <a href={href(path)}>
      <code>{id}</code>
    </a>
  ) : (
    <code>{id}</code>
  );
}
