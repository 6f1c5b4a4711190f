import { setTimeout as sleep } from 'node:timers/promises';
import { DAY } from '@sendwell/core/time';
import { numbered, vacuumAndCheckpoint } from '../fill.ts';
import { figure, medianMs, scaled, type Suite, withCluster } from '../harness.ts';
import { eventOf } from '../load.ts';
import { waitUntil } from '../time.ts';

interface Page {
  items: unknown[];
  next_cursor: string | null;
}

/** Each tenant has work on each of the last 60 days. It is counted as changes, which the deliverer folds. */
export const stats: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const { client, sql } = cluster;
    const tenants = scaled(10_000, scale);
    await sql(`INSERT INTO stat_change (project_id, at, tenant, endpoint_id, accepted, succeeded, attempts)
      SELECT id, now() - day * interval '1 day', 'tenant-' || n, 'ep_' || n, 9, 9, 10
      FROM project, generate_series(0, 59) AS day, generate_series(1, ${tenants}) AS n`);
    const isFolded = async () => (await sleep(250), (await sql('SELECT FROM stat_change LIMIT 1')).length === 0);
    await waitUntil(isFolded, 600, () => 'Changes are left');
    await vacuumAndCheckpoint(cluster);

    const from = new Date(Date.now() - 30 * DAY).toISOString();
    const calls: [string, string, number][] = [
      [`a month of each of ${figure(tenants)} tenants`, `step=month&group_by=tenant&from=${from}&to=${from}`, tenants],
      ['30 days of the project', `from=${from}`, 31],
      ['30 days of one tenant', `from=${from}&tenant=tenant-1`, 31],
    ];
    for (const [name, query, count] of calls) {
      const read = async () => {
        const { items } = await client.call<Page>('GET', `/v1/stats?${query}`);
        if (items.length !== count) throw new Error(`${query} gave ${items.length} items`);
      };
      report(`Stats: ${name}`, await medianMs(5, read), 'ms');
    }
  });

export const search: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 0 }, async (cluster) => {
    const { client, sql } = cluster;
    const publish = (id: string) =>
      client.call<{ id: string }>('POST', '/v1/events', { type: 'a.b', tenant: 'acme', data: [eventOf(500), id] });
    const [count, model] = [scaled(1_000_000, scale), await publish('common')];
    await sql(
      `INSERT INTO event (id, partition, project_id, type, tenant, request_count, created_at, payload)
       SELECT numbered.id, partition, project_id, type, tenant, 0, to_timestamp(ms / 1000.0), payload
       FROM (${numbered('evt', count, [20, 0.01])}) AS numbered, event WHERE event.id = $1`,
      [model.id],
    );
    await publish('in_42');
    await vacuumAndCheckpoint(cluster);
    const [old] = await sql<{ id: string }>(
      `SELECT id FROM event ORDER BY id OFFSET ${Math.floor(count / 10)} LIMIT 1`,
    );
    const queries = {
      'text that all have': 'q=common',
      'text that one has': 'q=in_42',
      'text that none has, far back': `q=absent&cursor=${old!.id}`,
      'an id': `q=${old!.id}`,
    };
    const [project] = await sql<{ id: string }>('SELECT id FROM project');
    const keys = `/v1/admin/projects/${project!.id}/keys`;
    const { api_key } = await cluster.admin.call<{ api_key: string }>('POST', keys, { scopes: ['read', 'payloads'] });
    const read = (query: string) =>
      client.call<Page>('GET', `/v1/events?tenant=acme&${query}`, undefined, { authorization: `Bearer ${api_key}` });
    for (const [name, query] of Object.entries(queries))
      report(`A page of search among ${figure(count)} events: ${name}`, await medianMs(5, () => read(query)), 'ms');
  });
