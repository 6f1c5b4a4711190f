import { dataOf } from './flow.ts';
import { until } from './until.ts';

export const listed = async (project, query) => (await dataOf(project.get(`/v1/deliveries?${query}`))).items;

export const untilListed = (project, query, count = 1) =>
  until(async () => {
    const items = await listed(project, query);
    return items.length === count && items;
  });

/** Publishes a QStash message that gets one attempt, and gives its id. */
export async function publish(project, url, headers) {
  const call = project.post(`/v2/publish/${url}`, 'hi').set({ 'Upstash-Retries': 0, ...headers });
  return (await call.expect(201)).body.messageId;
}
