import type { Command } from 'commander';
import { addRelay } from '../relay/command.ts';
import { addAccount } from './account.ts';
import { addAlerts } from './alerts.ts';
import { addApply } from './apply/command.ts';
import { addAudit } from './audit.ts';
import { addCatalogue } from './catalogue.ts';
import { addDeliveries } from './deliveries.ts';
import { addEndpoints } from './endpoints.ts';
import { addEvents } from './events.ts';
import { addImport } from './import/command.ts';
import { addJobs } from './jobs.ts';
import { addListen } from './listen.ts';
import { addPortal } from './portal.ts';
import { addKeys, addProjects } from './projects.ts';
import { addQueues } from './queues.ts';
import { addRequests } from './requests.ts';
import { addSchedules } from './schedules.ts';
import { addSend } from './send.ts';
import { addSources } from './sources.ts';
import { addStats } from './stats.ts';
import { addTenants } from './tenants.ts';

/** Registers the commands that talk to a running Sendwell over HTTP. */
export function addClientCommands(program: Command): void {
  addSend(program);
  addImport(program);
  addApply(program);
  addListen(program);
  addRelay(program);
  addDeliveries(program);
  addRequests(program);
  addEndpoints(program);
  addEvents(program);
  addSources(program);
  addPortal(program);
  addTenants(program);
  addStats(program);
  addSchedules(program);
  addQueues(program);
  addJobs(program);
  addCatalogue(program);
  addAccount(program);
  addAlerts(program);
  addAudit(program);
  addProjects(program);
  addKeys(program);
}
