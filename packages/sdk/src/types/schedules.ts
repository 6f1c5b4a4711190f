import type * as api from '../generated/api.ts';
import type { Paging } from './common.ts';
import type { Field, With } from './derive.ts';

export type ScheduleInput = api.CreateScheduleBody;
export type SchedulePatch = api.UpdateScheduleBody;
export type ScheduledRequest = Field<ScheduleInput, 'request'>;
export type PreviewInput = api.PreviewScheduleBody;
export type ScheduleFilter = With<api.ListSchedulesQuery, Paging>;
export type ScheduleSummary = api.ListSchedulesResponse['items'][number];
export type ScheduleDetail = api.GetScheduleResponse;
export type ScheduleStatus = ScheduleDetail['status'];

/** After downtime: one catch-up run, every run (at most 1,000), or none. */
export type MissedRuns = ScheduleDetail['missed_runs'];

/** Whether a run starts while the one before is unfinished. */
export type Overlap = ScheduleDetail['overlap'];

/** Cron has 5 or 6 fields, or is `@daily` or the like. The time zone is an IANA name, and defaults to UTC. */
export type Timing = ScheduleInput['timing'];
