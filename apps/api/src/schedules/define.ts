import { invalid } from '@sendwell/core/errors';
import type { Catalogue } from '@sendwell/core/jobs/catalogue';
import type { CronJob } from '@sendwell/core/jobs/schemas';
import { checkCronJob } from '@sendwell/core/jobs/spec';
import type { EndpointTarget } from '@sendwell/core/requests/directory';
import { requestSpec } from '@sendwell/core/requests/spec';
import {
  openTemplate,
  type Schedule,
  type ScheduleDefinition,
  type ScheduleScope,
} from '@sendwell/core/schedules/model';
import {
  patchedRequest,
  requestTemplate,
  type RequestTemplate,
  retryOf,
} from '@sendwell/core/schedules/request-template';
import type { ScheduleInput, SchedulePatch } from '@sendwell/core/schedules/schemas';
import { readClock } from '@sendwell/core/time';
import type { Caller } from '@sendwell/http/auth/caller';
import type { Sql } from '@sendwell/store/db/sql';
import { catalogues } from '@sendwell/store/jobs/catalogues';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';

/** A whole schedule as a caller means it. */
export type Draft = Omit<ScheduleInput, 'request'> & Pick<SchedulePatch, 'request'>;

/** `endpoints` holds those that have been read already, by id or key. */
type Tools = ScheduleTools & { endpoints?: Map<string, EndpointTarget> };

/** The tools, in the hands of a caller with these scopes. */
export type CallersTools = Tools & Pick<Caller, 'scopes'>;

/** It names the endpoint that the next run would go to, so keeping that one counts as no move. */
async function storedRequest(sql: Sql, tools: Tools, schedule: Schedule | undefined) {
  if (schedule?.kind !== 'request') return undefined;
  const request = openTemplate(tools.store.keyring, schedule) as RequestTemplate;
  return (await withEndpointId(sql, tools, schedule, { request })).given.request;
}

/** The stored schedule with a patch laid over it. A request in the patch removes a stored job, and the reverse. */
export async function patched(
  sql: Sql,
  tools: ScheduleTools,
  schedule: Schedule,
  patch: SchedulePatch,
): Promise<Draft> {
  const stored = await storedRequest(sql, tools, schedule);
  const keepsKind = schedule.kind === 'job' ? !patch.request : !patch.job;
  return {
    key: schedule.key,
    missed_runs: schedule.missed_runs,
    overlap: schedule.overlap,
    ...patch,
    name: patch.name ?? schedule.name,
    timing: patch.timing ?? schedule.timing,
    request: stored && keepsKind ? patchedRequest(stored, patch.request ?? {}) : patch.request,
    job: patch.job ?? (!stored && keepsKind ? (openTemplate(tools.store.keyring, schedule) as CronJob) : undefined),
  };
}

/** A schedule holds its endpoint's id, so that it keeps the endpoint when that gets another key. */
export async function withEndpointId<Given extends Pick<Draft, 'request'>>(
  sql: Sql,
  { store, endpoints }: Tools,
  scope: ScheduleScope,
  given: Given,
) {
  const name = given.request?.endpoint;
  const endpoint = name
    ? (endpoints?.get(name) ?? (await store.directory.follow(sql, scope.project_id, name)))
    : undefined;
  return { endpoint, given: endpoint ? { ...given, request: { ...given.request, endpoint: endpoint.id } } : given };
}

type Content = Pick<ScheduleDefinition, 'kind' | 'url' | 'retry' | 'template'>;

function requestContent(
  tools: CallersTools,
  request: NonNullable<Draft['request']>,
  endpoint?: EndpointTarget,
  stored?: RequestTemplate,
): Content {
  const template = requestTemplate(request, tools.scopes, stored);
  const endpoints = endpoint && new Map([[endpoint.id, endpoint]]);
  const spec = requestSpec(template, { guard: tools.guard, ...readClock(tools.store.clock), endpoints }, 'request.');
  return { kind: 'request', url: spec.url.href, retry: retryOf(spec), template };
}

function jobContent(catalogue: Catalogue, name: string, job: CronJob): Content {
  const { url, operation } = checkCronJob(catalogue, name, job);
  return { kind: 'job', url: url.href, retry: retryOf(operation), template: job };
}

/** Reads the project's catalogue when a job first needs it. */
export function catalogueOnce(sql: Sql, scope: ScheduleScope): () => Promise<Catalogue> {
  let catalogue: Promise<Catalogue> | undefined;
  return () => (catalogue ??= catalogues.current(sql, scope.project_id));
}

/** Puts a draft through the checks of a request or a job, so that nothing is saved that could not fire. */
export async function define(
  sql: Sql,
  tools: CallersTools,
  scope: ScheduleScope,
  catalogue: () => Promise<Catalogue>,
  draft: Draft,
  existing: Schedule | undefined,
): Promise<ScheduleDefinition> {
  const { endpoint, given } = await withEndpointId(sql, tools, scope, draft);
  const { name, key = null, timing, request, job, missed_runs, overlap } = given;
  if (request && job) throw invalid({ job: ['Give either request or job'] });
  const settings = { name, key, timing, missed_runs: missed_runs ?? 'latest', overlap: overlap ?? 'allow' };
  if (request)
    return { ...settings, ...requestContent(tools, request, endpoint, await storedRequest(sql, tools, existing)) };
  if (job) return { ...settings, ...jobContent(await catalogue(), name, job) };
  throw invalid({ request: ['Required, unless the schedule has a job'] });
}
