import { RawJson } from '@sendwell/core/json';
import { eventTypeName } from '@sendwell/core/requests/names';
import { keysOf, section } from '@sendwell/http/apply/section';
import { inTransaction, sqlIn } from '@sendwell/store/db/prisma';
import { updateRows } from '@sendwell/store/db/update-rows';
import { describedType, eventTypeInput } from '../../rules/events/schemas.ts';

const fieldsOf = ({ description, example }: ReturnType<typeof describedType>) => ({
  description,
  example: example && new RawJson(example),
});

export const eventTypeSection = section({
  name: 'event_types',
  key: eventTypeName,
  entry: eventTypeInput,
  steps({ context: { prisma, store }, caller, each }) {
    const project_id = caller.project.id;
    return {
      async compare(entries) {
        const stored = await prisma.eventType.findMany({ where: { project_id, name: { in: keysOf(entries) } } });
        return each(entries, (key, entry) => {
          const before = stored.find(({ name }) => name === key);
          return { key, before: before && fieldsOf(before), after: fieldsOf(describedType(entry)) };
        });
      },
      write: (entries) =>
        inTransaction(prisma, async (tx) => {
          const now = new Date(store.clock.now());
          const rows = entries.map(([name, entry]) => ({ ...describedType(entry), project_id, name, updated_at: now }));
          const data = rows.map((row) => ({ ...row, from_apply: true, created_at: now }));
          const { count } = await tx.eventType.createMany({ data, skipDuplicates: true });
          if (count < rows.length) await updateRows(sqlIn(tx), 'event_type', ['project_id', 'name'], rows);
        }),
      async created() {
        const rows = await prisma.eventType.findMany({
          where: { project_id, from_apply: true },
          select: { name: true },
        });
        return rows.map(({ name }) => name);
      },
      async remove(keys) {
        await prisma.eventType.deleteMany({ where: { project_id, from_apply: true, name: { in: keys } } });
      },
    };
  },
});
