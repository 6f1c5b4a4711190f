// The types of alert that the engine raises. An add-on brings its own.
import { z } from 'zod';
import { timestamp } from '../fields.ts';
import { type AlertDefinitions, defineAlert } from './definition.ts';

const text = z.string();

const destination = { origin: (facts: { origin: string }) => facts.origin };

export const ALERTS = {
  'deliveries.failed': defineAlert({
    facts: z.object({ latest: z.object({ id: text, origin: text, queue: text, reason: text, error: text }) }),
    origin: ({ latest }) => latest.origin,
    sentence({ count, latest }, name, quote) {
      const lead = count === 1 ? 'A delivery failed for good:' : `${count} deliveries failed for good. The latest is`;
      return `${lead} ${latest.id} to ${name} (${quote(latest.error)})`;
    },
  }),
  'destination.down': defineAlert({
    ...destination,
    facts: z.object({ origin: text, down_since: timestamp, error: text }),
    sentence({ count, error }, name, quote) {
      const state = count === 1 ? 'is down' : `went down ${count} times`;
      return `${name} ${state} (${quote(error)}). Its work is held until it answers again`;
    },
    summary: 'destinations went down, and their work is held until they answer again',
  }),
  'destination.recovered': defineAlert({
    ...destination,
    facts: z.object({ origin: text, down_since: timestamp }),
    sentence: (_facts, name) => `${name} is back, and its work is going out again`,
    summary: 'destinations are back, and their work is going out again',
  }),
  'schedule.failed': defineAlert({
    facts: z.object({ schedule_id: text, name: text, key: text.nullable(), run_at: timestamp, error: text }),
    name: ({ name, key, schedule_id }, quote) => `the schedule ${quote(name)} (${quote(key ?? schedule_id)})`,
    sentence: ({ run_at, error }, name, quote) => `${name} could not make its run of ${run_at} (${quote(error)})`,
    summary: 'schedules could not make a run',
  }),
  'backlog.late': defineAlert({
    ...destination,
    facts: z.object({ queue: text, origin: text, late_seconds: z.number() }),
    sentence({ endpoint, queue, late_seconds }, name, quote) {
      const inQueue = endpoint ? '' : ` in the queue ${quote(queue)}`;
      return `Work for ${name}${inQueue} has been ready to start for ${Math.floor(late_seconds / 60)} minutes`;
    },
  }),
  'plan.exhausted': defineAlert({
    facts: z.object({ resource: text, limit: z.int(), resets_at: timestamp.nullable() }),
    name: ({ resource }) => `the plan's ${resource}`,
    sentence: ({ limit }, name) => `New work is being refused, because ${name} is ${limit}`,
    summary: 'limits of the plan are refusing new work',
  }),
  test: defineAlert({ facts: z.object(), sentence: () => 'This is a test. Alerts will arrive here' }),
};

export const alertsWith = (addOns: { alerts?: AlertDefinitions }[]) =>
  addOns.reduce<AlertDefinitions>((all, addOn) => ({ ...all, ...addOn.alerts }), ALERTS);

/** Something that happened. Those with the same project, type and subject have one cause. */
export type Incident<Among extends AlertDefinitions = typeof ALERTS> = {
  [Type in keyof Among]: { project_id: string; type: Type; subject: string; facts: FactsOf<Type, Among> };
}[keyof Among];

export type FactsOf<Type extends keyof Among, Among extends AlertDefinitions = typeof ALERTS> = z.output<
  Among[Type]['facts']
>;
