import type { ApiKey, PlanInput, Project, Scope } from '@sendwell/sdk/index';
import type { Command } from 'commander';
import { connectAsAdmin } from './connection.ts';
import { confirm, define, type Flags, listOptions, option, show, subcommand, yesOption } from './define.ts';
import { EXIT } from './failure.ts';
import { type Columns, type ListOptions, print, printList, toSecond, warn } from './output.ts';
import { cleared, commaList, futureTime, integer, orNone } from './values.ts';

type PlanFlags = Partial<
  Record<'monthlyRequests' | 'maxSchedules' | 'maxUnfinished' | 'callsPerSecond' | 'historyDays', number | 'none'>
>;

const planOptions = () => [
  option('--monthly-requests <count>', 'For each UTC month, or "none"', orNone(integer)),
  option('--max-schedules <count>', 'Or "none"', orNone(integer)),
  option('--max-unfinished <count>', 'Waiting or under way at once, or "none"', orNone(integer)),
  option('--calls-per-second <count>', 'To each api process, or "none"', orNone(integer)),
  option('--history-days <days>', 'How long finished work stays visible, or "none"', orNone(integer)),
];

const readPlan = (flags: PlanFlags): PlanInput => ({
  monthly_requests: cleared(flags.monthlyRequests),
  max_schedules: cleared(flags.maxSchedules),
  max_unfinished: cleared(flags.maxUnfinished),
  calls_per_second: cleared(flags.callsPerSecond),
  history_retention_days: cleared(flags.historyDays),
});

const PROJECT_COLUMNS: Columns<Project> = {
  ID: (project) => project.id,
  NAME: (project) => project.name,
  'MONTHLY REQUESTS': ({ plan }) => plan.monthly_requests,
  SCHEDULES: ({ plan }) => plan.max_schedules,
  HISTORY: ({ plan }) => `${plan.history_retention_days}d`,
  CREATED: (project) => toSecond(project.created_at),
};

const KEY_COLUMNS: Columns<ApiKey> = {
  ID: (key) => key.id,
  NAME: (key) => key.name,
  SCOPES: (key) => key.scopes.join(','),
  'ENDS IN': (key) => key.last_four,
  CREATED: (key) => toSecond(key.created_at),
  'LAST USED': (key) => toSecond(key.last_used_at),
  EXPIRES: (key) => toSecond(key.expires_at),
  REVOKED: (key) => toSecond(key.revoked_at),
};

/** The server checks the names. */
const scopeList = (text: string, earlier: string[] = []) => [...earlier, ...commaList(text)];

function showWithKey(flags: Flags, created: { api_key: string | null }): void {
  show(flags, created);
  if (created.api_key === null) {
    warn('It was created, but the answer that held the key was lost. Use "sendwell keys create" for another.');
    process.exitCode = EXIT.failed;
  } else if (!flags.json) warn('Keep the API key now: it is not shown again.');
}

export function addProjects(program: Command): void {
  const projects = subcommand(program, 'projects', 'Manage projects and their plans, with the admin token');

  define<ListOptions>(projects, {
    usage: 'list',
    description: 'List projects',
    admin: true,
    options: listOptions(),
    examples: ['--all'],
    run: (flags) => printList(flags, (paging) => connectAsAdmin(flags).projects.list(paging), PROJECT_COLUMNS),
  });

  define(projects, {
    usage: 'show <id>',
    description: 'Show a project',
    admin: true,
    examples: ['prj_...'],
    run: async (flags, id) => show(flags, await connectAsAdmin(flags).projects.get(id)),
  });

  define<PlanFlags>(projects, {
    usage: 'create <name>',
    description: 'Create a project with its first API key',
    admin: true,
    options: planOptions(),
    examples: ['billing --monthly-requests 1000000'],
    run: async (flags, name) =>
      showWithKey(flags, await connectAsAdmin(flags).projects.create({ name, plan: readPlan(flags) })),
  });

  define<PlanFlags & { name?: string }>(projects, {
    usage: 'update <id>',
    description: "Change a project's name or plan",
    admin: true,
    options: [option('--name <name>', 'A new name'), ...planOptions()],
    examples: ['prj_... --monthly-requests none'],
    run: async (flags, id) =>
      show(flags, await connectAsAdmin(flags).projects.update(id, { name: flags.name, plan: readPlan(flags) })),
  });

  define<{ yes?: boolean }>(projects, {
    usage: 'delete <id>',
    description: 'Delete a project with its keys, its waiting work and its history',
    admin: true,
    options: [yesOption()],
    examples: ['prj_...'],
    async run(flags, id) {
      const api = connectAsAdmin(flags).projects;
      await confirm(flags, `Delete the project "${(await api.get(id)).name}", its waiting work and its history`);
      show(flags, await api.delete(id), () => print(`${id} deleted`));
    },
  });
}

export function addKeys(program: Command): void {
  const keys = subcommand(program, 'keys', "Manage a project's API keys, with the admin token");

  define<ListOptions>(keys, {
    usage: 'list <project-id>',
    description: "List a project's keys",
    admin: true,
    options: listOptions(),
    examples: ['prj_...'],
    run: (flags, project) =>
      printList(flags, (paging) => connectAsAdmin(flags).keys.list(project, paging), KEY_COLUMNS),
  });

  define<{ name?: string; scopes?: Scope[]; expires?: string }>(keys, {
    usage: 'create <project-id>',
    description: 'Create another key',
    admin: true,
    options: [
      option('--name <name>', 'What it is for'),
      option('--scopes <list>', 'Any of send, read, manage and payloads. Default send,read,manage', scopeList),
      option('--expires <time>', 'An RFC 3339 time, or how long from now, such as 90d', futureTime),
    ],
    examples: ['prj_... --name ci', 'prj_... --name support --scopes read,payloads --expires 7d'],
    run: async (flags, project) =>
      showWithKey(
        flags,
        await connectAsAdmin(flags).keys.create(project, {
          name: flags.name,
          scopes: flags.scopes,
          expires_at: flags.expires,
        }),
      ),
  });

  define(keys, {
    usage: 'revoke <project-id> <key-id>',
    description: 'Revoke a key',
    admin: true,
    examples: ['prj_... key_...'],
    run: async (flags, project, id) =>
      show(flags, await connectAsAdmin(flags).keys.revoke(project, id), () => print(`${id} revoked`)),
  });
}
