import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Deleted } from '../types/common.ts';
import type { EnqueuedRequest } from '../types/requests.ts';
import type {
  PreviewInput,
  ScheduleDetail,
  ScheduleFilter,
  ScheduleInput,
  SchedulePatch,
  ScheduleSummary,
} from '../types/schedules.ts';
import { Resource, route } from './resource.ts';

/** Wherever a method takes an `id`, the schedule's `key` works too. */
export class Schedules extends Resource {
  /** With the `key` of an existing schedule, updates that one. */
  async create(schedule: ScheduleInput, options?: CreateOptions): Promise<ScheduleDetail> {
    return this.post('/schedules', 'key', schedule, options);
  }

  /** Up to 1,000, all or none. Each creates a schedule or replaces the one with its `key`. */
  async createBatch(schedules: ScheduleInput[], options?: CreateOptions): Promise<{ items: ScheduleSummary[] }> {
    return this.post('/schedules/batch', 'key', { schedules }, options);
  }

  list(filter?: ScheduleFilter, options?: CallOptions): List<ScheduleSummary> {
    return listOf(this.transport, '/schedules', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<ScheduleDetail> {
    return this.read(route`/schedules/${id}`, options);
  }

  async update(id: string, json: SchedulePatch, options?: CallOptions): Promise<ScheduleDetail> {
    return this.patch(route`/schedules/${id}`, json, options);
  }

  async delete(id: string, options?: CallOptions): Promise<Deleted> {
    return this.remove(route`/schedules/${id}`, options);
  }

  async pause(id: string, options?: CallOptions): Promise<ScheduleDetail> {
    return this.post(route`/schedules/${id}/pause`, 'harmless', {}, options);
  }

  /** Runs that fell in the pause are not caught up. */
  async resume(id: string, options?: CallOptions): Promise<ScheduleDetail> {
    return this.post(route`/schedules/${id}/resume`, 'harmless', {}, options);
  }

  /** One extra run, now. For a job schedule, the id in the response is the job's. */
  async trigger(id: string, options?: CreateOptions): Promise<EnqueuedRequest> {
    return this.post(route`/schedules/${id}/trigger`, 'key', {}, options);
  }

  /** The times at which a timing would run. Nothing is stored. */
  async preview(input: PreviewInput, options?: CallOptions): Promise<{ runs: string[] }> {
    return this.post('/schedules/preview', 'harmless', input, options);
  }
}
