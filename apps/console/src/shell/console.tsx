import { mayRedirect } from '@sendwell/core/projects/redirects';
import type { ComponentChild } from 'preact';
import { Route, Router, useLocation, useRoute } from 'preact-iso/router';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import { withQuery } from '../app/api.ts';
import type { Site } from '../app/context.ts';
import { Frame } from '../app/frame.tsx';
import { useRead } from '../app/use-read.ts';
import { PlanNotice } from '../projects/usage.tsx';
import { MenuLayout } from '../ui/menu.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { sectionsFor } from './sections.tsx';
import { type Session, SessionContext, useSession } from './session.ts';
import { Sidebar } from './sidebar.tsx';
import { useProjects } from './use-projects.ts';

export const App = () => (
  <Loaded reading={useRead<Session>('/session', { everyMs: 0 })}>
    {(session) => (
      <SessionContext.Provider value={session}>
        <Router>
          <Route path="/admin" component={Console} />
          <Route path="/admin/:name/:id*" component={Console} />
        </Router>
      </SessionContext.Provider>
    )}
  </Loaded>
);

function Console() {
  const session = useSession();
  const { path, url, query, route } = useLocation();
  const { name = '', id } = useRoute().params;
  const section = sectionsFor(session).find((each) => each.path.slice(1) === name);
  const { known, projectId, reading } = useProjects();
  const isInProject = section !== undefined && !section.spansProjects;

  const site: Site = {
    scoped: (to, params) => withQuery(`/projects/${encodeURIComponent(projectId!)}${to}`, params),
    href: (to, params) => withQuery(`/admin${to}`, { project: projectId, ...params }),
    can: (permission) =>
      permission === 'redirect'
        ? session.scopes.includes('manage') && mayRedirect(session.scopes, 'payloads')
        : session.scopes.includes(permission),
    owner: isInProject ? `the project ${known.find((each) => each.id === projectId)?.name ?? projectId}` : undefined,
  };

  useEffect(() => void (document.title = `${id || section?.title || 'Not found'} · Sendwell`), [path]);

  useLayoutEffect(() => {
    if (session.project && name === '') route(site.href('/overview'), true);
    else if (projectId && query.project === projectId) localStorage.setItem('project', projectId);
    // An address names its project, so that it shows the same to whoever it is sent to.
    else if (projectId && isInProject) route(withQuery(path, { ...query, project: projectId }), true);
  }, [url, projectId]);

  function page(): ComponentChild {
    if (!section) return name && <Empty title="There is no such page" />;
    // Pages put the id into API paths, so it must not be able to name another route.
    if (section.spansProjects || projectId) return section.page(id && encodeURIComponent(id));
    return (
      <Loaded<unknown> reading={reading}>
        {() => (
          <Empty title="There is no project yet">
            <a href="/admin/projects">Create one</a> to get an API key.
          </Empty>
        )}
      </Loaded>
    );
  }

  return (
    <Frame site={site}>
      <MenuLayout
        brand={
          <a class="brand" href="/admin">
            Sendwell
          </a>
        }
        menu={<Sidebar section={section} projects={known} projectId={projectId} />}
        pageKey={`${path} ${isInProject && projectId}`}
      >
        {isInProject && projectId && <PlanNotice />}
        {page()}
      </MenuLayout>
    </Frame>
  );
}
