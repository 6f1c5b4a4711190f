import { occurrenceEntry, OCCURRENCE_TAG } from './receiver.ts';
import type { Rig } from './rig.ts';

const SCHEDULES = 3;
const PERIOD_MS = 1000;
/** An occurrence this close to the pause may or may not have been made. */
const PAUSE_MARGIN_MS = 3000;

interface Page {
  items: { id: string; scheduled_at: string }[];
  next_cursor: string | null;
}

/** Starts schedules that tick every second. The function returned pauses them and enters every tick in the ledger. */
export async function startSchedules({ apis, receiver, ledger }: Rig): Promise<() => Promise<void>> {
  const { client } = apis[0]!;
  const definition = {
    name: 'chaos',
    timing: { type: 'interval', every_seconds: PERIOD_MS / 1000 },
    missed_runs: 'all',
    request: { url: receiver.url, headers: { 'x-tag': OCCURRENCE_TAG }, raw_body: OCCURRENCE_TAG },
  };
  const create = () => client.call<{ id: string; next_run_at: string }>('POST', '/v1/schedules', definition);
  const schedules = await Promise.all(Array.from({ length: SCHEDULES }, create));

  async function account({ id, next_run_at }: (typeof schedules)[number]): Promise<void> {
    const owedUntil = Date.now() - PAUSE_MARGIN_MS;
    await client.call('POST', `/v1/schedules/${id}/pause`);
    const made = new Set<number>();
    for (let cursor: string | null = ''; cursor !== null;) {
      const page: Page = await client.call(
        'GET',
        `/v1/requests?schedule_id=${id}&limit=200${cursor && `&cursor=${cursor}`}`,
      );
      for (const item of page.items) {
        const notBefore = Date.parse(item.scheduled_at);
        if (made.has(notBefore)) ledger.breaches.push(`${id} made its occurrence of ${item.scheduled_at} twice`);
        made.add(notBefore);
        ledger.acknowledge(Object.assign(occurrenceEntry(ledger, item.id), { notBefore }), item.id);
      }
      cursor = page.next_cursor;
    }
    // One that was never made is owed like any other, and so counts as lost.
    for (let at = Date.parse(next_run_at); at < owedUntil; at += PERIOD_MS) {
      if (!made.has(at)) ledger.acknowledge(ledger.open(), `${id} at ${new Date(at).toISOString()}`);
    }
  }

  return async () => void (await Promise.all(schedules.map(account)));
}
