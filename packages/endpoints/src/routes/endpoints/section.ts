import { isDeepStrictEqual } from 'node:util';
import { invalid } from '@sendwell/core/errors';
import { isId } from '@sendwell/core/ids';
import { plainQueue, viewLimits, wholeLimitsOf } from '@sendwell/core/queues/objects';
import { type Entries, keysOf, section } from '@sendwell/http/apply/section';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { changingLimits, type NamedLimits, writeQueues } from '@sendwell/store/queues/many';
import { defineEndpoint } from '../../rules/endpoints/change.ts';
import {
  type DeclaredEndpoint,
  declaredEndpoint,
  declaredFields,
  SECRET_FIELDS,
  wholePatch,
} from '../../rules/endpoints/declared.ts';
import { endpointKey } from '../../rules/endpoints/schemas.ts';
import { SOURCE_PREFIX } from '../../rules/sources/model.ts';
import { Room } from '../../store/endpoints/room.ts';
import { definitionOf, insertEndpoints, updateEndpoints } from '../../store/endpoints/save.ts';
import { markEndpointsDeleted, pauseEndpoint } from '../../store/endpoints/status.ts';
import { targetOf } from '../../store/endpoints/targets.ts';
import { Endpoints } from './service.ts';

export const endpointSection = section({
  name: 'endpoints',
  key: endpointKey,
  entry: declaredEndpoint,
  secretFields: SECRET_FIELDS,
  steps({ context, caller, endpoints: expected, fateOf, each, refuse, throwIfRefused }) {
    const { store, prisma, settings, wakeups } = context;
    const project_id = caller.project.id;
    const author = { isTenant: false, scopes: caller.scopes, guard: settings.guard };
    const service = new Endpoints(context, caller);
    const room = new Room(project_id);
    const now = () => new Date(store.clock.now());
    /** By key, for the existing endpoints whose limits differ. */
    const newLimits = new Map<string, NamedLimits>();

    const find = (tx: OrmTransaction, keys: string[]) =>
      tx.endpoint.findMany({ where: { project_id, key: { in: keys } } });

    /** While nothing is written yet, a source that is declared need not exist. */
    async function defineAll(tx: OrmTransaction, entries: Entries<DeclaredEndpoint>, isCheck: boolean) {
      const stored = await find(tx, keysOf(entries));
      const names = entries.flatMap(([, { source }]) => source ?? []);
      const where = { project_id, OR: [{ key: { in: names } }, { id: { in: names } }] };
      const sources =
        names.length > 0 ? await tx.source.findMany({ where, select: { id: true, key: true, paused: true } }) : [];

      function sourceOf(name: string) {
        const source = sources.find(({ id, key }) => name === (isId(SOURCE_PREFIX, name) ? id : key));
        const fate = fateOf('sources', source?.key ?? name);
        if (fate === 'removed') throw invalid({ source: ['This source is being pruned'] });
        if (!source && !(isCheck && fate)) throw invalid({ source: ['No source has this id or key'] });
        return source ?? { id: `new ${name}`, paused: false };
      }

      return each(entries, (key, entry) => {
        const before = stored.find((endpoint) => endpoint.key === key);
        const was = before && definitionOf(store, before);
        const source = entry.source ? sourceOf(entry.source) : undefined;
        const definition = defineEndpoint(wholePatch(key, entry, source?.id), was, author);
        return {
          ...definition,
          key,
          before,
          was,
          limits: wholeLimitsOf(entry),
          startsPaused: !before && source?.paused,
        };
      });
    }

    async function save(tx: OrmTransaction, entries: Entries<DeclaredEndpoint>): Promise<void> {
      const defined = await defineAll(tx, entries, false);
      throwIfRefused();
      const added = defined.flatMap((one) => (one.before ? [] : { ...one, from_apply: true }));
      await insertEndpoints(tx, store, project_id, added);
      const toPause = added.flatMap(({ key, startsPaused }) => (startsPaused ? key : []));
      for (const endpoint of toPause.length > 0 ? await find(tx, toPause) : [])
        await pauseEndpoint(tx, endpoint, 'source', now());
      const changed = defined.flatMap(({ before, ...rest }) => (before ? { ...rest, before } : []));
      await updateEndpoints(tx, store, project_id, changed);
      const queues = changed.flatMap(({ key, before, limits }) =>
        newLimits.has(key) ? { ...limits, name: laneOfEndpoint(before.id) } : [],
      );
      await writeQueues(tx, project_id, queues, now());
    }

    return {
      async compare(entries) {
        const defined = await defineAll(prisma, entries, true);
        await room.admit(store.db, defined, ({ key }, field, problem) => refuse(key, problem, field));
        const lanes = defined.flatMap(({ before }) => (before ? laneOfEndpoint(before.id) : []));
        const queues =
          lanes.length > 0 ? await prisma.queue.findMany({ where: { project_id, name: { in: lanes } } }) : [];
        return defined.map((one) => {
          const { key, before, was, limits } = one;
          const id = before?.id ?? `new ${key}`;
          const name = laneOfEndpoint(id);
          const queue = queues.find((stored) => stored.name === name) ?? plainQueue(name);
          expected.set(key, targetOf({ ...one.settings, id }));
          if (before && !isDeepStrictEqual(viewLimits(queue), viewLimits(limits)))
            newLimits.set(key, { ...limits, name });
          return { key, before: was && declaredFields(was, queue), after: declaredFields(one, limits) };
        });
      },
      async write(entries) {
        const queues = entries.flatMap(([key]) => newLimits.get(key) ?? []);
        const commit = () => service.changeTogether((tx) => save(tx, entries));
        wakeups.publish(await changingLimits(store.db, project_id, queues, commit));
      },
      async created() {
        const rows = await prisma.endpoint.findMany({ where: { project_id, from_apply: true }, select: { key: true } });
        return rows.flatMap(({ key }) => key ?? []);
      },
      remove: (keys) =>
        service.changeTogether(async (tx) => {
          const found = await find(tx, keys);
          await markEndpointsDeleted(
            tx,
            found.filter(({ from_apply }) => from_apply),
            now(),
          );
        }),
    };
  },
});
