import { MIB } from '@sendwell/core/bytes';
import { notFound } from '@sendwell/core/errors';
import type { CatalogueTable } from '@sendwell/core/jobs/catalogue';
import { type CatalogueInput, catalogueInputSchema, catalogueSchema } from '@sendwell/core/jobs/catalogue-schemas';
import { compileCatalogue } from '@sendwell/core/jobs/compile-catalogue';
import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import { iso } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readReserved } from '@sendwell/http/reserve';
import { route, type Route } from '@sendwell/http/route';
import { findCatalogue, saveCatalogue } from '@sendwell/store/jobs/catalogues';
import { z } from 'zod';

/** Room for a 5 MB document that is indented, or escaped into a string. */
const MAX_BODY_BYTES = 16 * MIB;

// Described here but checked by the compiler, so that a wrong field does not hide the document's problems.
const { $schema: _dialect, ...description } = z.toJSONSchema(catalogueInputSchema, { io: 'input' });
const uncheckedCatalogue = z.unknown().meta(description);

const view = (input: CatalogueInput, { operations }: CatalogueTable, updatedAt: Date) =>
  respond(200, {
    ...input,
    triggers: input.triggers ?? {},
    settings: input.settings ?? {},
    operations,
    updated_at: iso(updatedAt),
  });

export const operationRoutes = ({ store, settings }: ApiContext): Route[] => [
  route({
    method: 'put',
    path: '/operations',
    operationId: 'putOperations',
    scope: 'manage',
    summary: "Replace the project's catalogue of operations",
    body: uncheckedCatalogue,
    maxBytes: MAX_BODY_BYTES,
    responses: { 200: catalogueSchema },
    async handle({ project, body }) {
      const table = compileCatalogue(body, settings.guard);
      const updated_at = new Date(store.clock.now());
      await saveCatalogue(store.db, project.id, {
        source: stringifyJson(body),
        compiled: JSON.stringify(table),
        updated_at,
      });
      return view(body as CatalogueInput, table, updated_at);
    },
  }),
  route({
    method: 'get',
    path: '/operations',
    operationId: 'getOperations',
    scope: 'read',
    summary: 'Show the catalogue, and the background operations found in it',
    responses: { 200: catalogueSchema },
    async handle({ project, reserve }) {
      const read = async () => {
        const found = await findCatalogue(store.db, project.id);
        if (!found) throw notFound('catalogue: register one with PUT /v1/operations');
        return found;
      };
      const stored = await readReserved(reserve, read, ({ source, compiled }) => source.length + compiled.length);
      const table = JSON.parse(stored.compiled) as CatalogueTable;
      return view(parseCarriedJson(stored.source) as CatalogueInput, table, stored.updated_at);
    },
  }),
];
