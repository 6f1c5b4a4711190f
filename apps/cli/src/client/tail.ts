import { setTimeout as sleep } from 'node:timers/promises';
import { DAY, iso, SECOND } from '@sendwell/core/time';
import type { EnqueuedRequest, RequestFilter, RequestSummary, Sendwell } from '@sendwell/sdk/index';
import { type Flags, show } from './define.ts';
import { EXIT } from './failure.ts';
import { print, printJson, tableOf, warn } from './output.ts';
import { ATTEMPT_COLUMNS, printEnqueued, REQUEST_COLUMNS } from './request-views.ts';

const POLL_MS = SECOND;
/** A row's time is taken before its transaction commits, so each poll looks back this far. */
const OVERLAP_MS = 5 * SECOND;
const PAGE = 200;
const STATUS_WIDTH = 'delivering'.length;

/** Prints a request's attempts as they end. The exit code tells whether it succeeded. */
export async function followRequest(client: Sendwell, id: string, flags: Flags): Promise<void> {
  const table = tableOf(ATTEMPT_COLUMNS);
  for (let shown = 0, wait = 50; ; wait = Math.min(POLL_MS, wait * 2)) {
    const request = await client.deliveries.get(id);
    if (!flags.json) table(request.attempts.slice(shown));
    shown = request.attempts.length;
    if (['succeeded', 'failed', 'cancelled'].includes(request.status)) {
      if (request.status !== 'succeeded') process.exitCode = EXIT.failed;
      const { status, error_message } = request;
      return show(flags, request, () => print(`${id} ${status}${error_message ? `: ${error_message}` : ''}`));
    }
    await sleep(wait);
  }
}

/** Prints a new request, and with `--wait` follows it to its end. JSON output is one value either way. */
export async function showEnqueued(
  client: Sendwell,
  enqueued: EnqueuedRequest,
  flags: Flags & { wait?: boolean },
): Promise<void> {
  if (!(flags.wait && flags.json)) show(flags, enqueued, printEnqueued);
  if (flags.wait) await followRequest(client, enqueued.id, flags);
}

/** The server's time, worked out from where a page says that its history begins. */
async function serverTime(client: Sendwell, filter: RequestFilter): Promise<number> {
  const page = await client.requests.list({ ...filter, limit: 1 });
  return Date.parse(page.history_cutoff_at) + page.history_retention_days * DAY;
}

const stateOf = ({ id, status, attempt_count }: RequestSummary) => `${id} ${status} ${attempt_count}`;

/** Prints requests as they are accepted and as they finish, until the process is stopped. */
export async function tailRequests(client: Sendwell, filter: RequestFilter, flags: Flags): Promise<never> {
  const table = tableOf<RequestSummary>({ ...REQUEST_COLUMNS, STATUS: ({ status }) => status.padEnd(STATUS_WIDTH) });
  const offset = (await serverTime(client, filter)) - performance.now();
  const began = offset + performance.now();
  let [polledAt, seen] = [began, new Set<string>()];
  warn('Waiting for requests. Ctrl-C stops.');
  for (;;) {
    const since = iso(Math.max(began - POLL_MS, polledAt - OVERLAP_MS));
    polledAt = offset + performance.now();
    const created = await client.requests.list({ ...filter, limit: PAGE, created_after: since });
    const completed = await client.requests.list({ ...filter, limit: PAGE, completed_after: since });
    const latest = new Map([...created.items, ...completed.items].map((request) => [request.id, request]));
    const unseen = [...latest.values()].filter((request) => !seen.has(stateOf(request)));
    unseen.sort((a, b) => (a.id < b.id ? -1 : 1));
    const overflowed = [created, completed].some(
      ({ items, next_cursor }) => next_cursor && !seen.has(stateOf(items.at(-1)!)),
    );
    if (overflowed) warn(`More than ${PAGE} came at once, and some are not shown. A filter narrows them down.`);
    if (flags.json) unseen.forEach(printJson);
    else table(unseen);
    seen = new Set([...latest.values()].map(stateOf));
    await sleep(POLL_MS);
  }
}
