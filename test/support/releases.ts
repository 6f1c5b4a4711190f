// The databases that earlier versions wrote. Each has a make.ts under test/fixtures, which says how it was made.
import { readFileSync } from 'node:fs';
import { MINUTE } from '@sendwell/core/time';
import { runSql } from './postgres.ts';
import { createDatabase } from './system.ts';

const DOWNTIME_MS = 2 * MINUTE;

/**
 * Restores the fixture into a new database, as if the old version had stopped two minutes ago. Every time in it is
 * moved by the same amount, also those inside deliveries' ids, and its receivers get the given ports. Encrypted data
 * cannot be rewritten, so `rewrite` does the same for a response that comes from there.
 */
export async function restoreRelease(version, ports) {
  const read = (name) => readFileSync(`test/fixtures/${version}/${name}`, 'utf8');
  const original = JSON.parse(read('fixture.json'));
  const shift = Date.now() - DOWNTIME_MS - original.writtenAt;
  const moved = (time) => new Date(Date.parse(`${time}Z`) + shift).toISOString().slice(0, -1);
  const portOf = Object.fromEntries(Object.entries(original.ports).map(([name, port]) => [port, ports[name]]));

  const withPorts = (text) => text.replaceAll(/(?<=127\.0\.0\.1:)\d+/g, (port) => portOf[port] ?? port);
  const rewrite = (text) =>
    withPorts(text)
      .replaceAll(/(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d(?:\.\d{1,3})?)/g, (_, day, time) => moved(`${day}T${time}`))
      .replaceAll(/(?<![\w.])\d{13}\b/g, (ms) => String(Number(ms) + shift))
      .replaceAll(/(?<=\b(?:req|cbk|job|msg|mcb|stp|scb|alr|evt)_)[0-9a-z]{9}/g, (stamp) =>
        (Number.parseInt(stamp, 36) + shift).toString(36).padStart(9, '0'),
      );

  const url = await createDatabase();
  await runSql(url, rewrite(read('dump.sql')));
  await runSql(
    url,
    `UPDATE usage SET month = date_trunc('month', now(), 'UTC'); UPDATE destination SET seen_on = current_date`,
  );
  return { ...JSON.parse(rewrite(read('fixture.json'))), url, original, rewrite, withPorts };
}

/** These depend on when they are read, or are encrypted times, which the restore cannot move. */
const withoutAges = (value) =>
  JSON.parse(JSON.stringify(value), (key, each) =>
    /^(history_cutoff_at|period_start|resets_at|waiting|waitTimeoutDeadline)$|_age_seconds$/.test(key)
      ? undefined
      : each,
  );

/** The changelog tells callers to ask in this way for the same answer. */
const NEW_PATHS = { '/v1/deliveries': '/v1/deliveries?kind=request,callback,job,message,message_callback' };

/** Checks that the system gives every answer that the old version gave. It may give further fields. */
export async function expectSameAnswers(system, old) {
  for (const [path, expected] of Object.entries(old.responses)) {
    const { body } = await (path.includes('/admin/') ? system.admin : system).get(NEW_PATHS[path] ?? path).expect(200);
    const answer = JSON.parse(old.withPorts(JSON.stringify(body.data ?? body)));
    expect({ [path]: answer }).toMatchObject({ [path]: withoutAges(expected) });
  }
}
