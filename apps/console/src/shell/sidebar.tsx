import { useLayoutEffect, useState } from 'preact/hooks';
import { call, type Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { applyTheme, savedTheme, THEMES } from '../app/theme.ts';
import { useAction } from '../app/use-action.ts';
import { useRead } from '../app/use-read.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import type { Project } from '../projects/forms.tsx';
import { Icon } from '../ui/icon.tsx';
import { type Section, sectionsFor } from './sections.tsx';
import { useSession } from './session.ts';
import { ShortcutHelp, useShortcuts } from './shortcuts.tsx';

async function projectOf(id: string): Promise<string> {
  if (id.startsWith('prj_')) return id;
  return (await call<{ project_id: string }>('GET', `/deliveries/${encodeURIComponent(id)}`)).project_id;
}

function FindById() {
  const { go, href, report } = useApp();
  const { isAdmin } = useSession();

  async function addressOf(text: string): Promise<string> {
    // Upstash names runs and schedules in its own way. A webhook-id is an id, followed by a revision if there is one.
    const isOfUpstash = /^(wfr|scd)_/.test(text);
    const id = isOfUpstash ? text : (/^[a-z]{2,3}_[0-9a-z]+/.exec(text.toLowerCase())?.[0] ?? '');
    if (!isOfUpstash && !pathOfId(id)) throw new Error('Enter an id, such as req_…, job_… or sch_…');
    const where = isAdmin && { project: await projectOf(id) };
    if (id.startsWith('scd_')) return href('/schedules', { ...where, key: id });
    // A run's name can be used again, so it leads to a list.
    return isOfUpstash ? href('/runs', { ...where, name: id }) : href(pathOfId(id)!, { ...where });
  }

  async function find(form: HTMLFormElement): Promise<void> {
    const input = form.querySelector('input')!;
    go(await addressOf(input.value.trim()));
    form.reset();
    input.blur();
  }

  return (
    <form
      class="find"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        find(event.currentTarget).catch((error: Error) => report(error.message, 'bad'));
      }}
    >
      <Icon name="search" />
      <input id="find" aria-label="Find by id" placeholder="Find by id" autocomplete="off" spellcheck={false} />
      <kbd>/</kbd>
    </form>
  );
}

function ThemeSwitch() {
  const [theme, setTheme] = useState(savedTheme);
  useLayoutEffect(() => applyTheme(theme), [theme]);
  return (
    <button onClick={() => setTheme(THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!)}>
      <Icon name="contrast" /> Theme: {theme}
    </button>
  );
}

async function logOut(): Promise<void> {
  const response = await fetch('/admin/logout', { method: 'POST', signal: AbortSignal.timeout(10_000) }).catch(
    () => undefined,
  );
  // A 401 means that the login had already ended.
  if (!response?.ok && response?.status !== 401)
    throw new Error('You are still logged in, because the server did not confirm the logout');
  location.assign('/admin/login');
  // If the action ended, the page would read its data again, get a 401, and reload in place of going to the login form.
  await new Promise(() => {});
}

type Props = { section: Section | undefined; projects: Project[]; projectId: string | undefined };

function ProjectSwitch({ section, projects, projectId }: Props) {
  const { href, go } = useApp();
  return (
    <div class="project">
      <span>Project</span>
      <a href={href('/projects')} aria-label="Search all projects">
        Search
      </a>
      <select
        aria-label="Project"
        value={projectId}
        onChange={({ currentTarget }) => go(href(section?.path ?? '', { project: currentTarget.value }))}
      >
        {projectId && !projects.some(({ id }) => id === projectId) && <option value={projectId}>{projectId}</option>}
        {projects.toReversed().map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}

function KeyInUse() {
  const { project, actor, scopes } = useSession();
  return (
    <div class="key-in-use">
      <strong>{project?.name}</strong>
      <small>
        {actor.name ?? 'Unnamed key'}: {scopes.join(', ')}
      </small>
    </div>
  );
}

/** Whether the project has a message, a workflow run or a URL group. */
function useUsesQstash(projectId: string | undefined) {
  const { scoped } = useApp();
  async function load(signal: AbortSignal) {
    for (const list of ['/deliveries?kind=message&limit=1', '/runs?limit=1', '/qstash/topics'])
      if ((await call<Page<unknown>>('GET', scoped(list), { signal })).items.length > 0) return true;
    return false;
  }
  return useRead(projectId && `${projectId} uses QStash`, { load, everyMs: 60_000 }).data;
}

export function Sidebar({ section, projects, projectId }: Props) {
  const { href, showDialog } = useApp();
  const session = useSession();
  const { isAdmin } = session;
  const { run } = useAction();
  const usesQstash = useUsesQstash(projectId);
  const current = section?.under ?? section?.path;
  useShortcuts();

  const links = (spansProjects: boolean) =>
    sectionsFor(session)
      .filter((each) => each.shortcut && !!each.spansProjects === spansProjects)
      .filter((each) => !each.isOfQstash || usesQstash || each.path === current)
      .map(({ path, title, icon }) => (
        <a key={path} href={href(path)} aria-current={path === current ? 'page' : undefined}>
          <Icon name={icon} /> {title}
        </a>
      ));

  return (
    <>
      <FindById />
      {isAdmin && <nav aria-label="All projects">{links(true)}</nav>}
      {isAdmin ? <ProjectSwitch section={section} projects={projects} projectId={projectId} /> : <KeyInUse />}
      <nav aria-label="This project">{links(false)}</nav>
      <nav class="foot" aria-label="Tools">
        {isAdmin && (
          <a href="/admin/queues">
            <Icon name="external" /> Bull Board
          </a>
        )}
        <a href="/docs">
          <Icon name="book" /> API reference
        </a>
        <button onClick={() => showDialog(<ShortcutHelp />)}>
          <Icon name="keyboard" /> Shortcuts
        </button>
        <ThemeSwitch />
        <button onClick={() => run(logOut)}>
          <Icon name="exit" /> Log out
        </button>
        <small class="version">Sendwell {session.version}</small>
      </nav>
    </>
  );
}
