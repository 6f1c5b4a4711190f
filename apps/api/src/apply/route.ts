import { KB } from '@sendwell/core/bytes';
import { MAX_BATCH_BYTES } from '@sendwell/core/requests/input';
import { emptyListAsObject } from '@sendwell/core/validate';
import type { Section } from '@sendwell/http/apply/section';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { schemaOf } from '../openapi/schema.ts';
import { applyResult } from './changes.ts';
import { ApplyRun, ENTRIES_PER_PART } from './run.ts';

const isMap = (value: unknown) => typeof value === 'object' && !Array.isArray(emptyListAsObject(value));

/** Entries are checked later, a few at a time, so that a large configuration does not hold up other calls. */
const entriesOf = ({ entry }: Section) =>
  z
    .custom<Record<string, unknown>>(isMap, 'Must be a map from each key to its fields')
    .meta({ type: 'object', additionalProperties: schemaOf(entry) })
    .nullish();

export const applyRoute = (context: ApiContext, sections: Section[]) =>
  route({
    method: 'post',
    path: '/apply',
    operationId: 'applyConfig',
    scope: 'manage',
    summary: 'Make the project match a configuration. A field that it leaves out returns to its default',
    body: z.strictObject({
      config: z
        .strictObject(Object.fromEntries(sections.map((section) => [section.name, entriesOf(section)])))
        .meta({ model: 'Config' }),
      prune: z.boolean().nullish().describe('Also delete what an earlier call created and this one leaves out'),
      dry_run: z.boolean().nullish().describe('Only check and compare'),
    }),
    maxBytes: MAX_BATCH_BYTES,
    responses: { 200: applyResult },
    async handle(call) {
      const { config, prune, dry_run } = call.body;
      const size = Object.values(config).reduce((sum, entries) => sum + Object.keys(entries ?? {}).length, 0);
      // A change for each entry, and what is stored for one part.
      await call.reserve((size * KB) / 4 + Math.min(size, ENTRIES_PER_PART) * 64 * KB);
      const run = new ApplyRun(context, call, sections, config);
      await run.check(prune ?? false);
      if (!dry_run) await run.write();
      const { changes, unchanged } = run;
      return respond(200, { changes, count: changes.length, unchanged, dry_run: dry_run ?? false });
    },
  });
