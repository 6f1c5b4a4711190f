import type { ComponentChild } from 'preact';
import { Alerts } from '../alerts/alerts.tsx';
import { AuditList } from '../audit/list.tsx';
import { DeliveryDetail } from '../deliveries/detail.tsx';
import { DeliveryList } from '../deliveries/list.tsx';
import { ALL_KINDS, KINDS, type Kind } from '../deliveries/kinds.ts';
import { EndpointDetail, EndpointList } from '../endpoints/pages.tsx';
import { EventDetail, Events } from '../events/pages.tsx';
import { Destinations } from '../flow/destinations.tsx';
import { Queues } from '../flow/queues.tsx';
import { JobDetail } from '../jobs/detail.tsx';
import { JobList } from '../jobs/list.tsx';
import { Overview } from '../overview/overview.tsx';
import { ProjectDetail } from '../projects/detail.tsx';
import { ProjectList } from '../projects/list.tsx';
import { DeadMessages, DeadRuns } from '../qstash/dead-letters.tsx';
import { FlowKeys } from '../qstash/flow-keys.tsx';
import { UrlGroups } from '../qstash/groups.tsx';
import { QstashQueues } from '../qstash/queues.tsx';
import { RunDetail } from '../runs/detail.tsx';
import { RunList } from '../runs/list.tsx';
import { ScheduleDetail } from '../schedules/detail.tsx';
import { ScheduleList } from '../schedules/list.tsx';
import { Settings } from '../settings/settings.tsx';
import type { IconName } from '../ui/icon.tsx';
import type { Session } from './session.ts';

export interface Section {
  path: string;
  title: string;
  icon: IconName;
  /** Pressed after `g`. A section without one is not in the sidebar. */
  shortcut?: string;
  /** The section whose entry in the sidebar stands for it. */
  under?: string;
  spansProjects?: boolean;
  page: (id: string | undefined) => ComponentChild;
}

const deliveries = (kind: Kind) => ({
  path: kind.path,
  title: kind.title,
  page: (id?: string) => (id ? <DeliveryDetail kind={kind} id={id} /> : <DeliveryList kind={kind} />),
});

const SECTIONS: Section[] = [
  { path: '', title: 'Overview', icon: 'pulse', shortcut: 'o', spansProjects: true, page: () => <Overview /> },
  {
    path: '/projects',
    title: 'Projects',
    icon: 'folder',
    shortcut: 'p',
    spansProjects: true,
    page: (id) => (id ? <ProjectDetail id={id} /> : <ProjectList />),
  },
  { ...deliveries(KINDS.req), icon: 'send', shortcut: 'r' },
  { ...deliveries(ALL_KINDS), icon: 'send', under: KINDS.req.path },
  {
    path: '/endpoints',
    title: 'Endpoints',
    icon: 'plug',
    shortcut: 'e',
    page: (id) => (id ? <EndpointDetail id={id} /> : <EndpointList />),
  },
  {
    path: '/events',
    title: 'Events',
    icon: 'bolt',
    shortcut: 'v',
    page: (id) => (id ? <EventDetail id={id} /> : <Events />),
  },
  {
    path: '/schedules',
    title: 'Schedules',
    icon: 'clock',
    shortcut: 's',
    page: (id) => (id ? <ScheduleDetail id={id} /> : <ScheduleList />),
  },
  {
    path: '/jobs',
    title: 'Jobs',
    icon: 'tree',
    shortcut: 'j',
    page: (id) => (id ? <JobDetail id={id} /> : <JobList />),
  },
  { ...deliveries(KINDS.cbk), icon: 'reply', shortcut: 'c' },
  { ...deliveries(KINDS.msg), icon: 'mail', shortcut: 'm' },
  { ...deliveries(KINDS.mcb), icon: 'reply', under: KINDS.msg.path },
  {
    path: '/runs',
    title: 'Workflow runs',
    icon: 'steps',
    shortcut: 'w',
    page: (id) => (id ? <RunDetail id={id} /> : <RunList />),
  },
  {
    path: '/dead-messages',
    title: 'Dead-letter queue',
    icon: 'mail',
    under: KINDS.msg.path,
    page: () => <DeadMessages />,
  },
  { path: '/dead-runs', title: 'Dead-letter queue', icon: 'steps', under: '/runs', page: () => <DeadRuns /> },
  // /admin/queues is Bull Board's.
  { path: '/flow', title: 'Queues', icon: 'layers', shortcut: 'q', page: () => <Queues /> },
  { path: '/qstash', title: 'QStash queues', icon: 'layers', under: '/flow', page: () => <QstashQueues /> },
  { path: '/qstash-groups', title: 'URL groups', icon: 'layers', under: '/flow', page: () => <UrlGroups /> },
  { path: '/qstash-flow', title: 'Flow-control keys', icon: 'layers', under: '/flow', page: () => <FlowKeys /> },
  { path: '/destinations', title: 'Destinations', icon: 'globe', shortcut: 'd', page: () => <Destinations /> },
  { path: '/alerts', title: 'Alerts', icon: 'bell', shortcut: 'l', page: () => <Alerts /> },
  { path: '/audit', title: 'Audit', icon: 'list', shortcut: 'a', page: () => <AuditList /> },
  { path: '/settings', title: 'Settings', icon: 'sliders', shortcut: ',', page: () => <Settings /> },
];

/** A key is offered only the pages of its own project. */
export const sectionsFor = ({ project }: Session) =>
  SECTIONS.filter(({ spansProjects }) => !(project && spansProjects));
