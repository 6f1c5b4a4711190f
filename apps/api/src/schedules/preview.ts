import { previewInput, schedulePreview } from '@sendwell/core/schedules/schemas';
import { iso } from '@sendwell/core/time';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';

const PREVIEW_RUNS = 5;

export const previewRoute = ({ store, calendar }: ScheduleTools) =>
  route({
    method: 'post',
    path: '/schedules/preview',
    operationId: 'previewSchedule',
    scope: 'read',
    summary: 'Show when a timing would run',
    body: previewInput,
    responses: { 200: schedulePreview },
    async handle({ body: { timing, after, count } }) {
      const runs = calendar.preview(timing, after?.at ?? Math.floor(store.clock.now()), count ?? PREVIEW_RUNS);
      return respond(200, { runs: runs.map(iso) });
    },
  });
