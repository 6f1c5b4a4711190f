import { Audit, ProjectSecrets, ProjectUsage, Stats } from './resources/account.ts';
import { ApiKeys, Projects } from './resources/admin.ts';
import { Alerts } from './resources/alerts.ts';
import { Configuration } from './resources/config.ts';
import { Deliveries } from './resources/deliveries.ts';
import { Endpoints } from './resources/endpoints.ts';
import { Events, EventTypes } from './resources/events.ts';
import { Jobs, Operations } from './resources/jobs.ts';
import { Portal, Tenants } from './resources/portal.ts';
import { Sources } from './resources/sources.ts';
import { Destinations, Queues } from './resources/queues.ts';
import { Requests } from './resources/requests.ts';
import { Schedules } from './resources/schedules.ts';
import { type ConnectionOptions, Transport } from './transport.ts';

export interface SendwellOptions extends ConnectionOptions {
  /** Default `SENDWELL_API_KEY`. */
  apiKey?: string | null | undefined;
}

export interface SendwellAdminOptions extends ConnectionOptions {
  /** Default `SENDWELL_ADMIN_TOKEN`. */
  adminToken?: string | undefined;
}

/** An option that is given but unset never falls back to the variable, which may be another project's. */
function tokenOf<Options extends object>(options: Options, name: keyof Options & string, variable: string): string {
  const token = (name in options ? (options[name] as string | undefined) : process.env[variable])?.trim();
  if (!token) throw new TypeError(name in options ? `${name} is empty` : `Give ${name}, or set ${variable}`);
  return token;
}

/** A client of one project. */
export class Sendwell {
  readonly requests: Requests;
  readonly deliveries: Deliveries;
  readonly endpoints: Endpoints;
  readonly events: Events;
  readonly eventTypes: EventTypes;
  readonly portal: Portal;
  readonly sources: Sources;
  readonly tenants: Tenants;
  readonly stats: Stats;
  readonly schedules: Schedules;
  readonly queues: Queues;
  readonly destinations: Destinations;
  readonly jobs: Jobs;
  readonly operations: Operations;
  readonly signingSecrets: ProjectSecrets;
  readonly usage: ProjectUsage;
  readonly audit: Audit;
  readonly alerts: Alerts;
  readonly config: Configuration;

  constructor(options: SendwellOptions = {}) {
    const transport = new Transport(tokenOf(options, 'apiKey', 'SENDWELL_API_KEY'), options);
    this.requests = new Requests(transport);
    this.deliveries = new Deliveries(transport);
    this.endpoints = new Endpoints(transport);
    this.events = new Events(transport);
    this.eventTypes = new EventTypes(transport);
    this.portal = new Portal(transport);
    this.sources = new Sources(transport);
    this.tenants = new Tenants(transport);
    this.stats = new Stats(transport);
    this.schedules = new Schedules(transport);
    this.queues = new Queues(transport);
    this.destinations = new Destinations(transport);
    this.jobs = new Jobs(transport);
    this.operations = new Operations(transport);
    this.signingSecrets = new ProjectSecrets(transport);
    this.usage = new ProjectUsage(transport);
    this.audit = new Audit(transport);
    this.alerts = new Alerts(transport);
    this.config = new Configuration(transport);
  }
}

/** A client of the installation, for its projects and their keys. */
export class SendwellAdmin {
  readonly projects: Projects;
  readonly keys: ApiKeys;

  constructor(options: SendwellAdminOptions = {}) {
    const transport = new Transport(tokenOf(options, 'adminToken', 'SENDWELL_ADMIN_TOKEN'), options);
    this.projects = new Projects(transport);
    this.keys = new ApiKeys(transport);
  }
}
