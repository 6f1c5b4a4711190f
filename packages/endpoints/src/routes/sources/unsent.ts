import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { idFloor, idTime } from '@sendwell/core/ids';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import { matchesType } from '@sendwell/core/requests/names';
import { MINUTE } from '@sendwell/core/time';
import { acceptItems } from '@sendwell/http/accept/items';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import type { Call } from '@sendwell/http/route';
import type { Endpoint } from '../../rules/endpoints/model.ts';
import { eventSpecs, sendingOf } from '../../rules/events/event.ts';
import { EVENT_PREFIX } from '../../rules/events/schemas.ts';
import { readPayload } from '../../rules/events/stored.ts';
import { targetOf } from '../../store/endpoints/targets.ts';
import { eventsOfSource } from '../../store/sources/unsent.ts';
import { openPayloads } from '../events/open-payloads.ts';

type RecoverCall = Call<Project, undefined, { since?: { at: number } | null; dry_run?: boolean | null }>;

/** Sends an endpoint the events that its source stored while nothing wanted them. Gives their number and the first one's time. */
export async function sendUnsent(
  context: ApiContext,
  call: RecoverCall,
  endpoint: Endpoint,
  group: string | undefined,
) {
  const { store, intake } = context;
  const { project, body } = call;
  const result: { count: number; firstAt?: number } = { count: 0 };
  const open = openPayloads(store, call);
  const target = targetOf(endpoint);

  async function send(events: { id: string; type: string }[]): Promise<void> {
    const types = new Map(events.map(({ id, type }) => [id, type]));
    const specs = new Map<object, DeliverySpec>();
    for await (const { id, payload } of open([...types.keys()])) {
      if (!payload) continue;
      const event = {
        id,
        type: types.get(id)!,
        metadata: null,
        payload,
        sending: sendingOf(readPayload(payload).call!),
      };
      const spec = { ...eventSpecs(target, [event])[0]!, concurrency_key: group };
      specs.set({ idempotency_key: `${endpoint.id} ${id}` }, spec);
    }
    // The keys keep two recoveries at once from sending an event twice.
    await acceptItems(context, project.id, {
      kind: 'unsent',
      items: [...specs.keys()],
      idempotency: undefined,
      prepare: async (fresh) => ({
        deliveries: await intake.build(
          call,
          fresh.map((item) => specs.get(item)!),
        ),
        views: () => fresh.map(() => 0),
      }),
      response: () => respond(200, null),
    });
  }

  const since = Math.max(body.since?.at ?? 0, historyCutoff(project, store.clock.now()).getTime());
  // Later events found this endpoint by themselves, if it wanted them. The minute is for calls that were under way.
  const until = idFloor(EVENT_PREFIX, endpoint.updated_at.getTime() + MINUTE);
  for (let after: string | undefined = idFloor(EVENT_PREFIX, since); after && after < until;) {
    const page = await context.bulkTurns.run({ project_id: project.id }, () =>
      eventsOfSource(store.db, endpoint, after!),
    );
    const events = page.filter(({ is_unsent, type }) => is_unsent && matchesType(endpoint.event_types, type));
    result.count += events.length;
    result.firstAt ??= events[0] && idTime(EVENT_PREFIX, events[0].id);
    if (events.length > 0 && !body.dry_run) await send(events);
    after = page.at(-1)?.id;
  }
  return result;
}
