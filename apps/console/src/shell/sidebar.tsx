import { useLayoutEffect, useState } from 'preact/hooks';
import { call } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { applyTheme, savedTheme, THEMES } from '../app/theme.ts';
import { useAction } from '../app/use-action.ts';
import { pathOfId } from '../deliveries/kinds.ts';
import type { Project } from '../projects/forms.tsx';
import { Icon } from '../ui/icon.tsx';
import { type Section, sectionsFor } from './sections.tsx';
import { useSession } from './session.ts';
import { ShortcutHelp, useShortcuts } from './shortcuts.tsx';

function FindById() {
  const { go, href, report } = useApp();
  const { isAdmin } = useSession();

  async function addressOf(text: string): Promise<string> {
    // Upstash's SDK names a run, and a name can be used again.
    if (text.startsWith('wfr_')) return href('/runs', { name: text });
    // The id that QStash's API gives a schedule is its key here.
    if (text.startsWith('scd_')) return href('/schedules', { key: text });
    // A webhook-id is the delivery's id, followed by its revision once the payload was replaced.
    const id = /^[a-z]{2,3}_[0-9a-z]+/.exec(text.toLowerCase())?.[0] ?? '';
    const path = pathOfId(id);
    if (!path) throw new Error('Enter an id, such as req_…, job_… or sch_…');
    if (isAdmin && id.startsWith('prj_')) return href(path, { project: id });
    // Only the admin may ask which project an id is in, and only for deliveries and schedules.
    if (!isAdmin || /^(ep|evt|run)/.test(id)) return href(path);
    return href(path, { project: (await call<{ project_id: string }>('GET', `/deliveries/${id}`)).project_id });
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

export function Sidebar({ section, projects, projectId }: Props) {
  const { href, showDialog } = useApp();
  const session = useSession();
  const { isAdmin } = session;
  const { run } = useAction();
  useShortcuts();

  const links = (spansProjects: boolean) =>
    sectionsFor(session)
      .filter((each) => each.shortcut && !!each.spansProjects === spansProjects)
      .map(({ path, title, icon }) => (
        <a key={path} href={href(path)} aria-current={path === (section?.under ?? section?.path) ? 'page' : undefined}>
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
      </nav>
    </>
  );
}
