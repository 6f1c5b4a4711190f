import type { ComponentChild } from 'preact';
import { useEffect, useErrorBoundary, useState } from 'preact/hooks';
import type { Project } from '../projects/forms.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { type Page, withQuery } from './api.ts';
import { AppContext, type AppState } from './context.ts';
import { sectionsFor } from './sections.tsx';
import type { Session } from './session.ts';
import { Sidebar } from './sidebar.tsx';
import { useAddress } from './use-address.ts';
import { useRead } from './use-read.ts';

const TOAST_MS = 6000;

/** A page that fails to draw leaves the rest of the console usable. */
function Contained({ children }: { children: ComponentChild }) {
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  return error ? <Empty title="This page could not be shown">{error.message}</Empty> : <>{children}</>;
}

export const App = () => (
  <Loaded reading={useRead<Session>('/session', { everyMs: 0, revision: 0 })}>
    {(session) => <Console session={session} />}
  </Loaded>
);

function Console({ session }: { session: Session }) {
  const ownProject = session.project;
  const { url, go } = useAddress();
  const [revision, setRevision] = useState(0);
  const [toast, setToast] = useState<{ message: string; tone: string }>();
  const [dialog, showDialog] = useState<ComponentChild>();
  const projects = useRead<Page<Project>>(ownProject ? undefined : '/admin/projects?limit=200', {
    everyMs: 30_000,
    revision,
  });

  const [, , name = '', id] = url.pathname.split('/');
  const section = sectionsFor(session).find(({ path }) => path.slice(1) === name);
  const { project: named, ...query } = Object.fromEntries(url.searchParams);
  const known = projects.data?.items ?? [];
  const projectId =
    ownProject?.id || named || (known.find((each) => each.id === localStorage.getItem('project')) ?? known.at(-1))?.id;

  useEffect(() => {
    document.title = `${id || section?.title || 'Not found'} · Sendwell`;
    if (ownProject && name === '') go(withQuery('/admin/requests', { project: projectId }), 'replaceState');
    else if (named && named === projectId) localStorage.setItem('project', named);
    // An address names its project, so that it shows the same to whoever it is sent to.
    else if (projectId && section && !section.spansProjects)
      go(withQuery(url.pathname, { project: projectId, ...query }), 'replaceState');
  }, [url.href, projectId]);

  useEffect(() => showDialog(undefined), [url.pathname]);

  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  const state: AppState = {
    session,
    query,
    projectId,
    revision,
    go,
    showDialog,
    report(message, tone = 'good') {
      setToast({ message, tone });
      setRevision((last) => last + 1);
    },
  };

  function page(): ComponentChild {
    if (!section) return name && <Empty title="There is no such page" />;
    if (section.spansProjects || projectId) return section.page(id);
    return (
      <Loaded reading={projects}>
        {() => (
          <Empty title="There is no project yet">
            <a href="/admin/projects">Create one</a> to get an API key.
          </Empty>
        )}
      </Loaded>
    );
  }

  return (
    <AppContext.Provider value={state}>
      <div class="shell">
        <Sidebar section={section} projects={known} />
        <main tabIndex={-1}>
          <Contained key={`${url.pathname} ${section?.spansProjects || projectId}`}>{page()}</Contained>
        </main>
      </div>
      {dialog}
      <div role="status">{toast && <p class={`toast ${toast.tone}`}>{toast.message}</p>}</div>
    </AppContext.Provider>
  );
}
