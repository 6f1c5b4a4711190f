import type { Policy } from '@sendwell/core/delivery/policy';
import { queueSetupOfRow } from '../protocol/flow.ts';
import { STILL_IN, takeFromDlq } from './dlq.ts';
import { setUpQueuesIn } from './queue-setup.ts';

/** A message leaves the dead-letter queue when it is replayed. One that was deleted from it is replayed only by its id. */
export const messageReplayRules: Pick<Policy, 'bulkSkips' | 'adaptReplays' | 'beforeReplay'> = {
  bulkSkips: { replay: `NOT (${STILL_IN})` },
  adaptReplays: async (_sql, replays) =>
    replays.map(({ spec }) => ({ ...spec, details: { ...spec.details, leftDlq: undefined } })),
  async beforeReplay(sql, projectId, sources) {
    await takeFromDlq(
      sql,
      projectId,
      sources.map((source) => source.id),
    );
    await setUpQueuesIn(sql, projectId, sources.flatMap(queueSetupOfRow));
  },
};
