// The SDK's types are written out, so that they read well in an editor and need no zod. This file is never
// loaded: it makes the type check fail, on the line of the type at fault, when one differs from the server's schema.
import type { ErrorCode, PlanLimit } from '@sendwell/core/errors';
import type * as catalogues from '@sendwell/core/jobs/catalogue-schemas';
import type * as jobs from '@sendwell/core/jobs/schemas';
import type * as projects from '@sendwell/core/projects/schemas';
import type * as queues from '@sendwell/core/queues/schemas';
import type * as bulk from '@sendwell/core/requests/bulk';
import type { filterFields } from '@sendwell/core/requests/filter';
import type * as inputs from '@sendwell/core/requests/input';
import type * as requests from '@sendwell/core/requests/objects';
import type * as schedules from '@sendwell/core/schedules/schemas';
import type { z } from 'zod';
import type * as sdk from '../index.ts';

/** Spells out whether each member is optional, which plain assignability overlooks. A date travels as text. */
type Shape<Type> = unknown extends Type
  ? 'anything'
  : Type extends Date
    ? string
    : Type extends readonly (infer Item)[]
      ? Shape<Item>[]
      : Type extends object
        ? { [Key in keyof Type]-?: [object extends Pick<Type, Key> ? '?' : '!', Shape<Exclude<Type[Key], undefined>>] }
        : Type;

type Same<A, B> = [Shape<A>, Shape<B>] extends [Shape<B>, Shape<A>] ? true : false;
type Holds<_Claim extends true> = never;
type Takes<Type, Schema> = Same<Type, z.input<Schema>>;
type Gives<Type, Schema> = Same<Type, z.output<Schema>>;
/** For a query, where every value travels as text, and for input that the SDK types more strictly. */
type Names<Type, Schema> = Same<keyof Type, keyof z.input<Schema>>;

export type Checks = [
  Holds<Same<sdk.ErrorCode, ErrorCode>>,
  Holds<Same<sdk.PlanLimit, PlanLimit>>,

  Holds<Takes<sdk.RequestInput, typeof inputs.requestInput>>,
  Holds<Takes<sdk.RequestTiming, typeof inputs.moveInput>>,
  Holds<Takes<sdk.ReplayInput, typeof inputs.replayInput>>,
  Holds<Names<Omit<sdk.RequestFilter, 'metadata'>, typeof filterFields>>,
  Holds<Names<sdk.BulkCancelInput, typeof bulk.bulkCancelInput>>,
  Holds<Same<Omit<sdk.BulkReplayInput, 'filter'>, Omit<z.input<typeof bulk.bulkReplayInput>, 'filter'>>>,
  Holds<Gives<sdk.BulkResult, typeof bulk.bulkResult>>,
  Holds<Gives<sdk.EnqueuedRequest, typeof requests.enqueuedRequest>>,
  Holds<Gives<sdk.RequestPage, typeof requests.requestPage>>,
  Holds<Gives<sdk.RequestDetail, typeof requests.requestDetail>>,

  Holds<Takes<sdk.ScheduleInput, typeof schedules.scheduleInput>>,
  Holds<Takes<sdk.SchedulePatch, typeof schedules.schedulePatch>>,
  Holds<Takes<sdk.PreviewInput, typeof schedules.previewInput>>,
  Holds<Names<sdk.ScheduleFilter, typeof schedules.scheduleFilter>>,
  Holds<Gives<sdk.Page<sdk.ScheduleSummary>, typeof schedules.schedulePage>>,
  Holds<Gives<sdk.ScheduleDetail, typeof schedules.scheduleDetail>>,
  Holds<Gives<{ runs: string[] }, typeof schedules.schedulePreview>>,
  Holds<Gives<sdk.Deleted, typeof schedules.deletedSchedule>>,

  Holds<Takes<sdk.QueueInput, typeof queues.queueInput>>,
  Holds<Gives<sdk.Page<sdk.Queue>, typeof queues.queuePage>>,
  Holds<Gives<sdk.DeletedQueue, typeof queues.deletedQueue>>,
  Holds<Gives<sdk.Page<sdk.Destination>, typeof queues.destinationPage>>,

  Holds<Names<sdk.RootJobInput & sdk.ChildJobInput, typeof jobs.enqueueJobSchema>>,
  Holds<Same<sdk.JobContent, Pick<jobs.EnqueueJobInput, keyof sdk.JobContent>>>,
  Holds<Names<sdk.JobFilter, typeof jobs.jobFilterSchema>>,
  Holds<Gives<sdk.EnqueuedJob, typeof jobs.enqueuedJobSchema>>,
  Holds<Gives<sdk.JobDetail, typeof jobs.jobDetailSchema>>,
  Holds<Gives<{ job: sdk.Job }, typeof jobs.changedJobSchema>>,
  Holds<Gives<sdk.CancelledChain, typeof jobs.cancelledChainSchema>>,
  Holds<Takes<sdk.CatalogueInput, typeof catalogues.catalogueInputSchema>>,
  Holds<Gives<sdk.Catalogue, typeof catalogues.catalogueSchema>>,

  Holds<Takes<sdk.ProjectInput, typeof projects.projectInput>>,
  Holds<Takes<sdk.ProjectPatch, typeof projects.projectPatch>>,
  Holds<Takes<sdk.ApiKeyInput, typeof projects.apiKeyInput>>,
  Holds<Takes<sdk.RotationInput, typeof projects.rotationInput>>,
  Holds<Gives<sdk.CreatedProject, typeof projects.createdProject>>,
  Holds<Gives<sdk.CreatedApiKey, typeof projects.createdApiKey>>,
  Holds<Gives<sdk.Deleted, typeof projects.deletedObject>>,
  Holds<Gives<sdk.SigningSecrets, typeof projects.signingSecretsObject>>,
  Holds<Gives<sdk.Usage, typeof projects.usageObject>>,
];
