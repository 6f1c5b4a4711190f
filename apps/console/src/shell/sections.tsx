import type { ComponentChild } from 'preact';
import { Alerts } from '../alerts/alerts.tsx';
import { AuditList } from '../audit/list.tsx';
import { DeliveryPage } from '../deliveries/detail.tsx';
import { DeliveryList } from '../deliveries/list.tsx';
import { EndpointDetail, EndpointList } from '../endpoints/pages.tsx';
import { EventDetail, Events } from '../events/pages.tsx';
import { SourceDetail, SourceList } from '../sources/pages.tsx';
import { Destinations } from '../flow/destinations.tsx';
import { Queues } from '../flow/queues.tsx';
import { Overview } from '../overview/overview.tsx';
import { ProjectDetail } from '../projects/detail.tsx';
import { ProjectList } from '../projects/list.tsx';
import { UrlGroups } from '../qstash/groups.tsx';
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
  /** It is in the sidebar only while it is open, unless the project uses QStash. */
  isOfQstash?: boolean;
  page: (id: string | undefined) => ComponentChild;
}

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
  { path: '/overview', title: 'Project overview', icon: 'pulse', shortcut: 'h', page: () => <Overview ofProject /> },
  {
    path: '/deliveries',
    title: 'Deliveries',
    icon: 'send',
    shortcut: 'r',
    page: (id) => (id ? <DeliveryPage id={id} /> : <DeliveryList />),
  },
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
    path: '/sources',
    title: 'Sources',
    icon: 'inbox',
    shortcut: 'i',
    page: (id) => (id ? <SourceDetail id={id} /> : <SourceList />),
  },
  {
    path: '/schedules',
    title: 'Schedules',
    icon: 'clock',
    shortcut: 's',
    page: (id) => (id ? <ScheduleDetail id={id} /> : <ScheduleList />),
  },
  {
    path: '/runs',
    title: 'Workflow runs',
    icon: 'steps',
    shortcut: 'w',
    isOfQstash: true,
    page: (id) => (id ? <RunDetail id={id} /> : <RunList />),
  },
  {
    path: '/qstash-groups',
    title: 'URL groups',
    icon: 'tree',
    shortcut: 'u',
    isOfQstash: true,
    page: () => <UrlGroups />,
  },
  // /admin/queues is Bull Board's.
  { path: '/flow', title: 'Queues', icon: 'layers', shortcut: 'q', page: () => <Queues /> },
  { path: '/destinations', title: 'Destinations', icon: 'globe', shortcut: 'd', page: () => <Destinations /> },
  { path: '/alerts', title: 'Alerts', icon: 'bell', shortcut: 'l', page: () => <Alerts /> },
  { path: '/audit', title: 'Audit', icon: 'list', shortcut: 'a', page: () => <AuditList /> },
  { path: '/settings', title: 'Settings', icon: 'sliders', shortcut: ',', page: () => <Settings /> },
];

/** A key is offered only the pages of its own project. */
export const sectionsFor = ({ project }: Session) =>
  SECTIONS.filter(({ spansProjects }) => !(project && spansProjects));
