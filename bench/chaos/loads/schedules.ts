import { occurrenceEntry, OCCURRENCE_TAG } from '../receiver.ts';
import type { Load } from './load.ts';

const SCHEDULES = 3;
const PERIOD_MS = 1000;
/** An occurrence this close to the pause may or may not have been made. */
const PAUSE_MARGIN_MS = 3000;

interface Page {
  items: { id: string; scheduled_at: string }[];
  next_cursor: string | null;
}

/** Schedules that tick every second. At the end they are paused, and every tick is entered in the ledger. */
export const schedules: Load = async ({ apis, receiver, ledger }) => {
  const { client } = apis[0]!;
  const definition = {
    name: 'chaos',
    timing: { type: 'interval', every_seconds: PERIOD_MS / 1000 },
    missed_runs: 'all',
    request: { url: receiver.url, headers: { 'x-tag': OCCURRENCE_TAG }, raw_body: OCCURRENCE_TAG },
  };
  const create = async () => ({
    ...(await client.call<{ id: string; next_run_at: string }>('POST', '/v1/schedules', definition)),
    /** The id of the occurrence for each time. */
    made: new Map<number, string>(),
  });
  const all = await Promise.all(Array.from({ length: SCHEDULES }, create));

  async function readOccurrences({ id, made }: (typeof all)[number]): Promise<void> {
    for (let cursor: string | null = ''; cursor !== null;) {
      const page: Page = await client.call(
        'GET',
        `/v1/requests?schedule_id=${id}&limit=200${cursor && `&cursor=${cursor}`}`,
      );
      for (const item of page.items) {
        const notBefore = Date.parse(item.scheduled_at);
        if ((made.get(notBefore) ?? item.id) !== item.id)
          ledger.breaches.push(`${id} made its occurrence of ${item.scheduled_at} twice`);
        made.set(notBefore, item.id);
        ledger.acknowledge(Object.assign(occurrenceEntry(ledger, item.id), { notBefore }), item.id);
      }
      cursor = page.next_cursor;
    }
  }

  async function account(schedule: (typeof all)[number]): Promise<void> {
    const { id, next_run_at, made } = schedule;
    const owedUntil = Date.now() - PAUSE_MARGIN_MS;
    await client.call('POST', `/v1/schedules/${id}/pause`);
    await readOccurrences(schedule);
    // One that was never made is owed like any other, and so counts as lost.
    for (let at = Date.parse(next_run_at); at < owedUntil; at += PERIOD_MS) {
      if (!made.has(at)) ledger.acknowledge(ledger.open(), `${id} at ${new Date(at).toISOString()}`);
    }
  }

  return {
    readHistory: async () => void (await Promise.all(all.map(readOccurrences))),
    finish: async () => void (await Promise.all(all.map(account))),
  };
};
