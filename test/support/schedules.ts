import { until } from './until.ts';

export const every = (every_seconds) => ({ type: 'interval', every_seconds });
export const HOURLY = every(3600);

/** Calls on a client's schedules, each of which checks its status. */
export function schedulesOf(client) {
  const data = async (call) => (await call).body.data;
  const schedules = {
    create: (fields, status = 201) =>
      data(client.post('/v1/schedules', { name: 'test', timing: HOURLY, ...fields }).expect(status)),
    read: (id) => data(client.get(`/v1/schedules/${id}`).expect(200)),
    patch: (id, fields) => data(client.patch(`/v1/schedules/${id}`, fields).expect(200)),
    act: (id, action, status = 200) => data(client.post(`/v1/schedules/${id}/${action}`).expect(status)),
    /** Oldest first. */
    async occurrences(id) {
      const { items } = await data(client.get(`/v1/requests?schedule_id=${id}&limit=200`).expect(200));
      return items.toSorted((a, b) => Date.parse(a.scheduled_at) - Date.parse(b.scheduled_at));
    },
    reaches: (id, outcome) => until(async () => (await schedules.read(id)).last_run_outcome === outcome),
  };
  return schedules;
}

/** Moves schedules back in time, as if they had been created that much earlier and no deliverer had fired them. */
export const age = (system, ids, seconds) =>
  system.sql(
    `UPDATE schedule SET anchor_at = anchor_at - $2::interval, next_run_at = next_run_at - $2::interval WHERE id = ANY ($1)`,
    [[ids].flat(), `${seconds} seconds`],
  );

/** The milliseconds between one occurrence's planned time and the next's. */
export const gaps = (occurrences) =>
  occurrences.slice(1).map((each, i) => Date.parse(each.scheduled_at) - Date.parse(occurrences[i].scheduled_at));
