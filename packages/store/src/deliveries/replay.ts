import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { openPayload, type Payload } from '@sendwell/core/delivery/payload';
import type { Replay } from '@sendwell/core/delivery/policy';
import { type ReplayOverrides, replaySpec } from '@sendwell/core/requests/replay';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import type { FullDelivery } from './find.ts';

/** A delivery's headers and body. `reserve` is told the size of a body that is stored apart. */
export async function readPayload(
  { keyring, policyFor }: Store,
  delivery: FullDelivery,
  reserve: (bytes: number) => Promise<void>,
): Promise<Payload> {
  const own = openPayload(keyring, delivery.project_id, delivery.payload);
  return { ...own, body: (await policyFor(delivery).readBody?.(delivery, reserve)) ?? own.body };
}

/** The replays of finished deliveries of one project, in order. Those that can no longer be sent are left out. */
export async function replaySpecs(
  sql: Sql,
  { keyring, policyFor }: Store,
  sources: FullDelivery[],
  headers: ReplayOverrides['headers'],
): Promise<DeliverySpec[]> {
  const replays = sources.map((source) => ({
    source,
    spec: replaySpec(source, openPayload(keyring, source.project_id, source.payload), { headers }),
  }));
  const adapted = new Map<Replay, DeliverySpec | undefined>();
  for (const policy of new Set(sources.map(policyFor))) {
    const own = replays.filter(({ source }) => policyFor(source) === policy);
    const specs = (await policy.adaptReplays?.(sql, own)) ?? own.map(({ spec }) => spec);
    own.forEach((replay, index) => adapted.set(replay, specs[index]));
  }
  return replays.flatMap((replay) => adapted.get(replay) ?? []);
}
