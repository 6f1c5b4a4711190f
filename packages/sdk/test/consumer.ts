// A user's program, which package.test.ts checks against the packed declarations alone.
import express from 'express';
import type pg from 'pg';
import { type Job, Outbox, requireJob, Sendwell, signDelivery, ValidationError, verifyDelivery } from '@sendwell/sdk';

const sendwell = new Sendwell({ fetch });

export async function send(): Promise<string[] | undefined> {
  try {
    await sendwell.requests.create({ url: 'https://example.com', scheduled_at: new Date(), body: { id: 1n } });
    await sendwell.requests.create({ url: 'https://example.com', body: [1], metadata: { order: 1 } });
    // @ts-expect-error: a misspelt field
    await sendwell.requests.create({ url: 'https://example.com', dealy: 5 });
    // @ts-expect-error: a root job needs its authority
    await sendwell.jobs.enqueue({ operation_id: 'a', enqueued_by_operation_id: 'b' });
    // @ts-expect-error: a job's status is not a request's
    for await (const request of sendwell.requests.list()) if (request.status === 'dead') break;
    const jobs: Job[] = (await sendwell.jobs.list({ status: 'dead' })).items;
    return jobs.map((job) => job.id);
  } catch (error) {
    return error instanceof ValidationError ? error.details.url : undefined;
  }
}

export const receive = async (request: Request): Promise<string> =>
  (await verifyDelivery(request, { secrets: ['whsec_', null] })).json<{ name: string }>().name;

express().post('/files/:id', requireJob({ secrets: process.env.SECRETS }), (req, res) => {
  const id: string = req.params.id;
  res.json([id, req.body.name, res.locals.job.userId]);
});

export const write = (client: pg.PoolClient) => new Outbox(client).requests.create({ url: 'https://example.com' });

export const signed = new Request('http://127.0.0.1', signDelivery({ secrets: 'whsec_', body: 1 }));

// Programs written for 0.1.0 import these names.
export type {
  ApiKey,
  ApiKeyInput,
  Attempt,
  Authority,
  Backlog,
  Backoff,
  BulkCancelInput,
  BulkReplayInput,
  BulkResult,
  CancelledChain,
  Catalogue,
  CatalogueInput,
  ChildJobInput,
  CreatedApiKey,
  CreatedProject,
  Deleted,
  DeletedQueue,
  Destination,
  Duration,
  EnqueuedJob,
  EnqueuedRequest,
  Job,
  JobContent,
  JobDetail,
  JobFilter,
  JobPage,
  JobRequest,
  JobStatus,
  Method,
  MissedRuns,
  Operation,
  OperationSettings,
  Overlap,
  Page,
  Paging,
  Plan,
  PlanInput,
  PreviewInput,
  Project,
  ProjectInput,
  ProjectPatch,
  Queue,
  QueueInput,
  QuickSendOptions,
  Rate,
  ReplayInput,
  RequestContent,
  RequestDetail,
  RequestFilter,
  RequestInput,
  RequestPage,
  RequestStatus,
  RequestSummary,
  RequestTiming,
  Retry,
  RootJobInput,
  RotationInput,
  ScheduleDetail,
  ScheduleFilter,
  ScheduleInput,
  SchedulePatch,
  ScheduleStatus,
  ScheduleSummary,
  ScheduledJob,
  ScheduledRequest,
  SecretPair,
  SigningSecrets,
  TerminalReason,
  Time,
  Timing,
  Usage,
} from 'sendwell/sdk';
