import { conflict } from '@sendwell/core/errors';
import { type Entries, keysOf, section } from '@sendwell/http/apply/section';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import type { z } from 'zod';
import { openSource, type SourceCredentials } from '../../rules/sources/model.ts';
import { credentialsFrom, sourceInput } from '../../rules/sources/schemas.ts';
import { saveSources } from '../../store/sources/save.ts';
import { Endpoints } from '../endpoints/service.ts';
import type { SourceLookup } from './lookup.ts';

const entry = sourceInput.omit({ key: true });

const fieldsOf = (name: string | null, { scheme, secret, verify_token }: SourceCredentials) => ({
  name,
  scheme,
  secret: secret.current || null,
  verify_token,
});

export const sourceSection = (lookup: SourceLookup) =>
  section({
    name: 'sources',
    key: sourceInput.shape.key,
    entry,
    secretFields: ['secret', 'verify_token'],
    steps({ context, caller, fateOf, each, refuse, throwIfRefused }) {
      const { store, prisma } = context;
      const project_id = caller.project.id;
      const service = new Endpoints(context, caller);

      const find = (tx: OrmTransaction, keys: string[]) =>
        tx.source.findMany({ where: { project_id, key: { in: keys } } });

      async function defineAll(tx: OrmTransaction, entries: Entries<z.output<typeof entry>>) {
        const stored = await find(tx, keysOf(entries));
        return each(entries, (key, { name = null, secret = null, ...rest }) => {
          const before = stored.find((source) => source.key === key);
          const was = before && openSource(store.keyring, before);
          const credentials = credentialsFrom({ ...rest, secret }, was, store.clock.now());
          return {
            id: before?.id,
            key,
            name,
            credentials,
            from_apply: true,
            before: was && fieldsOf(before.name, was),
          };
        });
      }

      /** These sources, and the endpoints that they have. */
      async function withEndpoints(tx: OrmTransaction, keys: string[]) {
        const sources = (await find(tx, keys)).filter(({ from_apply }) => from_apply);
        const where = { project_id, source_id: { in: sources.map(({ id }) => id) }, status: { not: 'deleted' } };
        return {
          sources,
          endpoints: await tx.endpoint.findMany({ where, select: { id: true, key: true, source_id: true } }),
        };
      }

      return {
        async compare(entries) {
          const defined = await defineAll(prisma, entries);
          return defined.map(({ key, name, credentials, before }) => ({
            key,
            before,
            after: fieldsOf(name, credentials),
          }));
        },
        async write(entries) {
          const saved = await service.changeTogether(async (tx) => {
            const defined = await defineAll(tx, entries);
            throwIfRefused();
            await saveSources(tx, store, project_id, defined);
            return defined;
          });
          for (const { credentials } of saved) lookup.forget(credentials.token);
        },
        async created() {
          const rows = await prisma.source.findMany({ where: { project_id, from_apply: true }, select: { key: true } });
          return rows.map(({ key }) => key);
        },
        // Deleting a source would delete its endpoints, which may have been made in another way.
        async checkRemoval(keys) {
          const { sources, endpoints } = await withEndpoints(prisma, keys);
          for (const { id, key, source_id } of endpoints) {
            if (key !== null && fateOf('endpoints', key)) continue;
            refuse(
              sources.find((source) => source.id === source_id)!.key,
              `It cannot be pruned while it has the endpoint ${key ?? id}`,
            );
          }
        },
        async remove(keys) {
          const removed = await service.changeTogether(async (tx) => {
            const { sources, endpoints } = await withEndpoints(tx, keys);
            if (endpoints[0])
              throw conflict(`The endpoint ${endpoints[0].id} was just added to a source that is being pruned`);
            await tx.source.deleteMany({ where: { id: { in: sources.map(({ id }) => id) } } });
            return sources;
          });
          for (const source of removed) lookup.forget(openSource(store.keyring, source).token);
        },
      };
    },
  });
